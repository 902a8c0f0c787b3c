# The tiles in which cleaned channels are summed into series.
workloads: [dedisperse]
space:
  opencl.dedisperse.group: [64, 128, 256]
  opencl.dedisperse.samples_per_item: [4, 8, 16]
  opencl.dedisperse.local_kb: [12, 24, 40]
