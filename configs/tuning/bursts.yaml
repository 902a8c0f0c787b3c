# The ladder of boxcars that finds single pulses.
workloads: [bursts]
space:
  opencl.bursts.group: [32, 64, 128, 256]
  opencl.bursts.staged: [true, false]
