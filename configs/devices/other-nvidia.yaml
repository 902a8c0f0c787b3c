# For NVIDIA GPUs that have no file of their own. Reasoned, not timed.
version: 1
opencl:
  ffa:
    # Brings half precision from compute capability 8 on, which halves the traffic to memory.
    # Registers are not capped: with about 100 KiB of local memory, that limits the groups first.
    instructions: ptx
