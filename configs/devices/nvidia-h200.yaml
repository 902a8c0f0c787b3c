# For any H200, which has the processor of the H100. Other keys keep their defaults.
version: 1
opencl:
  ffa:
    instructions: ptx_sm90
    fold_registers: 64
    screen_registers: 80
