// The records that the host and the kernels share, in the C that both compile. Every program starts
// with this file. Fields go from the widest to the narrowest, so that neither side pads them.

enum { kMaxChords = 3, kMostWidths = 128, kFloorSegments = 16, kSegmentSamples = 64 };

// ---- spectra/

// Passed by value.
typedef struct {
  uint spectra;
  uint channels;
  uint first_block;  // of flagging
  uint first_left;   // spectra of the chunk that lie in it
  uint block;        // spectra in each further one
  uint first_done;   // spectra of the first block that lie before the chunk
  float step;        // the share of a block that one spectrum takes
} ChunkRecord;

// The host has PieceSums under this name, and describes its fields.
typedef struct {
  float count, pivot, sum, squares, runs, run_sum, run_squares;
} PieceRecord;

// Sums of so many terms, which a group makes together.
typedef struct {
  uint first_chunk, end_chunk, terms;
} SumTileRecord;

// The terms of a tile that local memory holds at once, and the pieces of rows that they read.
typedef struct {
  uint first_piece, pieces, first_term, terms;
} SumChunkRecord;

// A Component, whose values and weights lie in one array with the others'.
typedef struct {
  long first_value;  // those before the window are left out, so it may be negative
  ulong first_weight;
  uint last_coadd, coadd_bits, part_bits, subbands;
} ComponentRecord;

// A PhaseRun.
typedef struct {
  uint first, coadds;  // among those that were summed
  uint phase, rate;
  uint subint;  // counted from the first that they touch
} PhaseRunRecord;

// ---- condition/

typedef struct {
  float pivot;
  float gain;
  float zero;        // raw power: the scaled value of no power; else NaN
  float noise_mean;  // raw power: the scaled noise mean, or NaN to estimate it
  float noise;       // the scaled standard deviation of the noise, or 0 to take the series' own
  float skew;
  float unfiltered;  // the share of the noise's variance that is left
  uint row;          // of the samples
} ScaleRecord;

typedef struct {
  ulong whole;     // the downsampling factor
  ulong fraction;  // in units of 2^-64
  ulong inverse;   // its reciprocal, likewise
  ulong samples;
  ulong target;      // offset in the workspace
  float half_gain;   // scales its samples for half precision
  float half_limit;  // on their size, once scaled
} StageRecord;

enum { kMostLevels = 20, kMostKnots = 64 };

// See ConditioningPlan.
typedef struct {
  ulong nodes[kMostLevels];
  ulong starts[kMostLevels + 1];
  ulong factor, coadds, fft_size, most_jumps;
  uint levels, tested_levels, coarse_level;
  float neighbour_weight;
} PyramidRecord;

// See SeriesWork.
typedef struct {
  ulong row, place, least_run;
  uint on_copy, baseline_level;
  uint first_span, spans;  // its patches, stretches, bands or notches
  uint knots;
  float pivot, level, unit, present, fill, carried, length;
  float trend[4];
  float by_level[kMostLevels];  // limits or trust
  float gains[kMostKnots];
} WorkRecord;

typedef struct {
  ulong begin, end;
  float offset;  // of a patch
  uint unused;
} SpanRecord;

// The host has Jump under this name.
typedef struct {
  ulong node;
  int level;
  float size;
} JumpRecord;

// ---- direct/

typedef struct {
  ulong period;         // samples, with 32 bits of fraction
  ulong first_profile;  // among the profiles of all trials
  uint bins;
  uint rows;
  uint halvings;
  uint first_rung;  // where its thresholds start
} DirectTrialRecord;

typedef struct {
  uint series, trial, bin;
  ushort range;
  uchar halvings, level;
  float value, before, after;
} DirectHitRecord;

// The part of one range that a launch searches. Passed by value.
typedef struct {
  ulong series_pitch;
  ulong scratch_pitch;  // a team's scratch is 7/4 of this many floats
  uint length;          // of a series
  uint range;
  uint first_trial, trial_count;
  uint most_bins, most_halvings;
  uint ways;                  // shares of the rows in which a short profile is folded
  uint first_step, end_step;  // of the longest ladder, step 0 being the fold
  uint hit_capacity;
  uint keep_greatest;  // for a periodogram
  uint unused;
} DirectLaunch;

// ---- fourier/. See FourierTrials.

// One level of one range. Passed by value.
typedef struct {
  ulong oversampling;  // as in a SpectrumRuler, as is `shift`
  ulong word_pitch;    // amplitudes from one plane to the next
  ulong cell_pitch;    // and these three from one series to the next
  ulong sample_pitch;
  ulong kept_pitch;  // 0 unless every S/N is kept
  ulong first_kept;
  long cell_origin;  // where cell 0 would be
  uint shift;
  uint level, levels;
  uint cell_bits;  // a cell has 2^cell_bits trials
  uint first_trial, trials;
  uint first_sample, samples;  // of the noise floor; their trials of level 0 are listed
  uint first_value;            // of the range's samples, which have one for each level
  uint series;
  float limit;
  uint unused;
} ScreenLaunch;

typedef struct {
  ulong oversampling;
  ulong least_step, most_step;
  ulong end_cell;  // among those of all ranges
  long cell_origin;
  uint shift;
  uint bins;
  uint chained;  // the entry of a cell at the threshold
  float snr_min;
} FourierRangeRecord;

typedef struct {
  ulong step;
  uint series, range;
  ushort centre, width;
  float snr;
} PolishedRecord;

// ---- ffa/. Offsets are in words within one plane of the workspace.

// The work of one group in one pass: some neighbouring profiles of one node.
typedef struct {
  ulong source;  // the node's first row, in the pass's input
  ulong target;  // and in its output
  uint source_pitch;
  uint target_pitch;
  uint bins;
  uint node_rows;
  int first_row;
  uint rows;
  uchar levels;      // summed in this pass
  uchar depth;       // general kernel only: it makes the nodes this far below the tile's, the root
  ushort tile_bins;  // made at a time
  uint transform;
} TileRecord;

// What the screen tests a profile against, in the units of its words. See Chord.
typedef struct {
  float slope[kMaxChords];
  float limit[kMaxChords];
} Chords;

// For each series of a plane, a bit that says that half precision will not do. Each field is
// written by other launches than those that read it.
typedef struct {
  uint by_samples;
  uint by_sums;
} Unfit;

typedef struct {
  ulong source;        // the last rows that are stored
  ulong first_value;   // in the periodogram of its chunk
  ulong first_trial;   // in the envelope
  ulong position;      // the frequency of profile 0, in buckets with 32 bits of fraction
  ulong step;          // down from one profile to the next, likewise
  uint step_fraction;  // 32 further bits
  uint source_pitch;
  uint levels;  // of the tree above `source`
  uint bins;
  uint rows;
  uint first_shift;
  uint trials;
  uint range;
  float per_bin;  // see BoxcarNoise
  float edges;
  float half_gain;   // its stage's
  float half_limit;  // likewise; that of a sum of rows is larger by the root of their number
  Chords chords[2];  // for single precision, then for half
} TransformRecord;

typedef struct {
  uint first_bucket;
  uint width_count;
  uint fewest_bins;
  uint first_sample;  // of the noise floor's, among those of all ranges
  uint segments;
  float lowest_position;  // the frequency of bucket 0, in buckets
  float log_span;
  float sigmas;
  ushort widths[kMostWidths];
  float weights[kFloorSegments][3];
} RangeRecord;

// One profile of one transform.
typedef struct {
  uint transform, shift;
} TrialRecord;

// A trial that the noise floor samples.
typedef struct {
  TrialRecord trial;
  uint sample;
} FloorTrialRecord;

// A trial that passes the fixed threshold. Its S/N and best bin for each width are stored apart.
typedef struct {
  TrialRecord trial;
  // The rest is of its best width that passes the noise floor too.
  uint bucket;  // 0 if there is no such width
  uint within;  // its position in the bucket
  float snr;
  ushort width_index, bin;
} HitRecord;

// A span of frequency, one peak radius wide.
typedef struct {
  uint best;     // ordered like the best S/N; 0 in an empty bucket
  uint winner;   // position within the bucket of the hit with that S/N
  uint highest;  // position of its highest hit
  uint lowest;   // and of its lowest, with the bits inverted
} BucketRecord;

typedef struct {
  uint series;
  TrialRecord trial;
  ushort width_index, bin;
  float snr;
} PeakRecord;

// How far apart two series lie in each buffer, in its own elements; in the workspace, two planes.
// Passed by value.
typedef struct {
  ulong envelope;  // 0 unless envelopes are made
  ulong workspace;
  ulong transforms;
  ulong survivors;
  ulong floor_samples;
  ulong buckets;
  uint hits;
  uint widths;  // S/N values of each hit and floor sample
} Pitches;

// One pass of the ladder that finds bursts. Passed by value.
typedef struct {
  ulong first;  // the place of the first row among the coadds, and the distance to the next
  ulong pitch;
  ulong length;
  uint first_row;     // among the scales
  uint tile_runs;     // in a tile
  uint longer_tiles;  // so many, at the start, have one more
  uint coadd_bits;
  int levels;
  uint capacity;  // hits
  float snr_min;
  float least_noise;  // before the gain
} LadderPass;

// In samples of the series.
typedef struct {
  ulong first;
  ulong width;
  uint row;
  float snr;
} BoxcarRecord;
