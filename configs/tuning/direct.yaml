# The direct search's groups and loads.
workloads: [direct]
space:
  opencl.direct.lanes: [8, 16, 32, 64]
  opencl.direct.teams: [4, 8, 12, 16]
  opencl.direct.vector_width: [1, 2, 4]
