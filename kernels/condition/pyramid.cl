// The passes of conditioning that work on samples and their pyramid. core/backend/series_passes.hpp
// defines them. The second index counts the series that a pass is given. Followed by spectrum.cl.
//
// Set by the host:
//   GROUP   work-items in a group: a power of two, 32 to 256
//   SPAN    samples or nodes that one group takes: a multiple of GROUP
//   PROBES  of each level

// Every kernel that reads a series starts with these.
#define SERIES_PARAMETERS                                                                          \
  __constant PyramidRecord *plan, __global const WorkRecord *restrict works, __global float *rows, \
      __global float *copies, __global float2 *pyramids

typedef struct {
  __constant PyramidRecord* plan;
  __global const WorkRecord* work;
  __global float* samples;
  __global float2* nodes;  // each a mean and a count
  float pivot;
} Series;

Series series_of(SERIES_PARAMETERS) {
  __global const WorkRecord* work = works + get_group_id(1);
  const Series series = {
      plan, work,
      work->on_copy ? copies + work->place * plan->nodes[0] : rows + work->row * plan->nodes[0],
      pyramids + work->place * plan->starts[plan->levels], work->pivot};
  return series;
}
#define OWN_SERIES series_of(plan, works, rows, copies, pyramids)

// Empty beyond the ends.
float2 node_at(const Series* series, uint level, ulong node) {
  if (node >= series->plan->nodes[level]) return 0;
  if (level > 0) return series->nodes[series->plan->starts[level] + node];
  const float sample = series->samples[node];
  return isnan(sample) ? 0 : (float2)(sample - series->pivot, 1);
}

float2 join(float2 node, float2 other) {
  const float count = node.y + other.y;
  return (float2)(other.y > 0 ? node.x + (other.x - node.x) * (other.y / count) : node.x, count);
}

float scaled_difference(float2 node, float2 next) {
  if (node.y == 0 || next.y == 0) return NAN;
  return (next.x - node.x) * sqrt(node.y / (node.y + next.y) * next.y);
}

void build_node(const Series* series, uint level, ulong node) {
  if (node >= series->plan->nodes[level]) return;
  // Over the most samples that it can have, the sum cannot overflow.
  const float scale = ldexp(1.0f, -2 * (int)level);
  float2 sum = 0;
#pragma unroll
  for (uint i = 0; i < 4; ++i) {
    const float2 part = node_at(series, level - 1, 4 * node + i);
    sum += (float2)(part.x * (part.y * scale), part.y);
  }
  const float share = sum.y * scale;
  series->nodes[series->plan->starts[level] + node] =
      (float2)(share == 1 || share == 0 ? sum.x : sum.x / share, sum.y);
}

// A group makes GROUP nodes of level `first`, and those above them in the levels before `end`.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void build_levels(SERIES_PARAMETERS,
                                                                              uint first,
                                                                              uint end) {
  const Series series = OWN_SERIES;
  for (uint level = first, nodes = GROUP; level < end; ++level, nodes /= 4) {
    if (get_local_id(0) < nodes)
      build_node(&series, level, get_group_id(0) * nodes + get_local_id(0));
    barrier(CLK_GLOBAL_MEM_FENCE);
  }
}

// Each series gets its probes, the samples that were probed, and its coarse nodes.
__kernel void probe_levels(SERIES_PARAMETERS, __global const ulong* probed_nodes,
                           __global float* found) {
  const Series series = OWN_SERIES;
  const uint probes = plan->tested_levels * PROBES;
  const uint coarse = plan->nodes[plan->coarse_level];
  const uint index = get_global_id(0);
  found += get_group_id(1) * (probes + PROBES + 2 * coarse);
  if (index < coarse)
    vstore2(node_at(&series, plan->coarse_level, index), index, found + probes + PROBES);
  if (index >= probes) return;
  const ulong node = probed_nodes[index];
  if (index < PROBES) found[probes + index] = node < plan->nodes[0] ? series.samples[node] : NAN;
  found[index] = scaled_difference(node_at(&series, index / PROBES, node),
                                   node_at(&series, index / PROBES, node + 1));
}

bool equal_samples(const Series* series, float sample, ulong other) {
  return other < series->plan->nodes[0] && series->samples[other] == sample;
}

// `counts` has the total, the ends of runs, and then each level's.
void add_jump(const Series* series, JumpRecord jump, __global uint* counts,
              __global JumpRecord* jumps) {
  counts += get_group_id(1) * (kMostLevels + 2);
  atomic_inc(counts + 1 + max(jump.level + 1, 0));
  const uint place = atomic_inc(counts);
  if (place < series->plan->most_jumps)
    jumps[get_group_id(1) * series->plan->most_jumps + place] = jump;
}

// The groups take the spans of one level after another.
__kernel void find_jumps(SERIES_PARAMETERS, __global uint* counts, __global JumpRecord* jumps) {
  const Series series = OWN_SERIES;
  uint level = 0;
  ulong first = get_group_id(0) * SPAN;
  while (first >= plan->nodes[level]) first -= (plan->nodes[level++] + SPAN - 1) / SPAN * SPAN;
  const float limit = series.work->by_level[level];
  const float least = ldexp(limit, -(int)level);  // under what two full nodes need
  const ulong least_run = level == 0 ? series.work->least_run : 0;

  // The loads go out together, and the few that need a closer look are done after.
  uint suspects = 0;
#pragma unroll
  for (uint k = 0; k < SPAN / GROUP; ++k) {
    const ulong node = first + k * GROUP + get_local_id(0);
    const float change =
        fabs(node_at(&series, level, node + 1).x - node_at(&series, level, node).x);
    suspects |= (change > least || (change == 0 && least_run > 0) ? 1 : 0) << k;
  }
  for (uint k = 0; suspects != 0; ++k, suspects >>= 1) {
    if (suspects % 2 == 0) continue;
    const ulong node = first + k * GROUP + get_local_id(0);
    const float difference =
        scaled_difference(node_at(&series, level, node), node_at(&series, level, node + 1));
    if (fabs(difference) > limit)
      add_jump(&series, (JumpRecord){node, level, difference / limit}, counts, jumps);
    if (least_run == 0 || difference != 0) continue;
    // This sample may start a run, and the next may end one.
    const float sample = series.samples[node];
    for (int way = -1; way <= 1; way += 2) {
      const ulong end = way > 0 ? node : node + 1;
      ulong length = equal_samples(&series, sample, end - way) ? least_run + 1 : 0;
      while (length < least_run && equal_samples(&series, sample, end + way * (long)length))
        ++length;
      if (length == least_run)
        add_jump(&series, (JumpRecord){end, way > 0 ? -1 : -2, 0}, counts, jumps);
    }
  }
}

// From the largest nodes that lie within each.
__kernel void average_stretches(SERIES_PARAMETERS, __global const SpanRecord* spans,
                                __global float2* averages) {
  const Series series = OWN_SERIES;
  if (get_global_id(0) >= series.work->spans) return;
  const ulong index = series.work->first_span + get_global_id(0);
  ulong begin = spans[index].begin;
  ulong end = spans[index].end;
  float2 sum = 0;
  for (uint level = 0; begin < end; ++level, begin /= 4, end /= 4) {
    const bool is_top = level + 1 == plan->levels;
    while (begin < end && (is_top || begin % 4 != 0))
      sum = join(sum, node_at(&series, level, begin++));
    while (begin < end && end % 4 != 0) sum = join(sum, node_at(&series, level, --end));
  }
  averages[index] = sum;
}

// How many of some spans, which are in order, begin at or before `index`.
uint spans_begun(__global const SpanRecord* spans, uint count, ulong index) {
  uint low = 0;
  while (low < count) {
    const uint middle = (low + count) / 2;
    if (spans[middle].begin <= index) {
      low = middle + 1;
    } else {
      count = middle;
    }
  }
  return low;
}

__kernel void edit_samples(SERIES_PARAMETERS, __global const SpanRecord* restrict spans) {
  const Series series = OWN_SERIES;
  __global const WorkRecord* work = series.work;
  const ulong length = plan->nodes[0];
  const float4 terms = vload4(0, work->trend);
  const ulong first = get_group_id(0) * SPAN;
  spans += work->first_span;
  const uint before = spans_begun(spans, work->spans, first);
  const uint within = spans_begun(spans, work->spans, first + SPAN) - before;
#pragma unroll 4
  for (ulong i = first + get_local_id(0); i < min(first + SPAN, length); i += GROUP) {
    const uint begun = before + spans_begun(spans + before, within, i);
    const SpanRecord patch = begun > 0 ? spans[begun - 1] : (SpanRecord){0, 0, 0, 0};
    const float time = (long)(2 * i + 1 - length) * (1.0f / length);
    const float trend = terms.x + time * (terms.y + time * (terms.z + time * terms.w));
    const float sample = rows[work->row * length + i];
    series.samples[i] = i < patch.end || sample == work->fill ? NAN : sample - patch.offset - trend;
  }
}

// The two nodes on either side of a place, each weighted by how near it is.
float2 nodes_about(const Series* series, uint level, ulong halves) {
  const ulong width = 1UL << 2 * level;
  const ulong next = (halves + width) >> (2 * level + 1);
  const float beyond = (float)((halves + width) & (2 * width - 1)) / (2 * width);
  return join(node_at(series, level, next - 1) * (float2)(1, 1 - beyond),
              node_at(series, level, next) * (float2)(1, beyond));
}

// What stands in for a missing sample, `halves` half samples from the start, less the level.
float bridge(const Series* series, ulong halves) {
  __global const WorkRecord* work = series->work;
  float value = 0;
  for (uint level = series->plan->levels - 1; level > 0; --level) {
    const float trust = work->by_level[level];
    if (trust == 0) continue;
    const ulong width = 1UL << 2 * level;
    const float2 near = nodes_about(series, level, halves);
    value +=
        trust * fmin(2 * near.y / (width * work->present), 1.0f) * (near.x - work->level - value);
  }
  return value;
}
