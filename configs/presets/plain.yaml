# riptide's search. It takes the noise to be white, and measures and removes nothing unasked.
period_grid: riptide
barycentre: false
clean: {mend: false, whiten: false, mains: 0}
subtract: {snr: 0, modes: 0}
bursts.search: false
score.max_duty: 0.2
sift.folds: false
refine.candidates: 32
cpu.precision: single
opencl.ffa.precision: single
