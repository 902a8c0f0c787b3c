# For any H100. Keys that are left out are best at their defaults.
version: 1
opencl:
  ffa:
    instructions: ptx_sm90
    fold_registers: 64
    screen_registers: 80
