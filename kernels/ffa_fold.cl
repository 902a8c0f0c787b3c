// A pass of the folding tree whose profiles are stored. Follows ffa_tiles.cl.

__kernel GROUP_SIZE void fold_tiles(__global const Tile* restrict tiles, ulong first_tile,
                                    __global const float* restrict source,
                                    __global float* restrict target, ulong workspace_size) {
  __local Recipe recipe;
  __local float4 pool4[POOL / 4];
  __local float* pool = (__local float*)pool4;
  const Tile tile = tiles[first_tile + get_group_id(0)];
  source += get_group_id(1) * workspace_size + tile.source;
  target += get_group_id(1) * workspace_size + tile.target;
  write_recipe(&tile, source, &recipe, pool4);

  const uint lane = get_local_id(0) % LANES;
  const uint share = (tile.rows + TEAMS - 1) / TEAMS;
  const uint begin = get_local_id(0) / LANES * share;
  const uint end = min(begin + share, tile.rows);
  for (uint start = 0; start < tile.bins; start += tile.tile_bins) {
    const uint width = min((uint)tile.tile_bins, tile.bins - start);
    fill_slots(&tile, source, &recipe, start, width + HALO, pool);
    barrier(CLK_LOCAL_MEM_FENCE);

    float head[RUN];
    for (uint output = begin; output < end; ++output) {
      if (output == begin || !shares_head_with_previous(&tile, output)) {
        add_slots(head, RUN, pool + lane, recipe.offsets[output], LANES);
      }
      float tail[RUN];
      add_slots(tail, RUN, pool + lane, recipe.offsets[output] + NODES / 2, LANES);
      __global float* row = target + (tile.first_row + output) * tile.target_pitch + start + lane;
      UNROLL for (int k = 0; k < RUN; ++k) {
        if (k * LANES + lane < width) row[k * LANES] = head[k] + tail[k];
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
