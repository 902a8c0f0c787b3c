# The screen of the Fourier-domain search.
workloads: [survey, fast]
space:
  opencl.fourier.precision: [half, single]
  opencl.fourier.group: [32, 64, 128]
  opencl.fourier.registers: [auto, 80, 96, 128]
