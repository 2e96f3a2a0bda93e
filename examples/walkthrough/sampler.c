/* This kernel has two faults, which docs/walkthrough.md finds. */
#include "sampler.h"

#include <math.h>

static double position(float coordinate, int64_t extent, int align_corners) {
  const double half = ((double)coordinate + 1) / 2;
  return align_corners ? half * (double)(extent - 1) : half * (double)extent - 0.5;
}

static double pixel(const float* image, int64_t height, int64_t width, double y, double x) {
  if (!(y >= 0 && y < (double)height && x >= 0 && x <= (double)width)) return 0;
  return image[(int64_t)y * width + (int64_t)x];
}

float sample(const float* image, int64_t height, int64_t width, const float* point, int nearest,
             int align_corners) {
  const double x = position(point[0], width, align_corners);
  const double y = position(point[1], height, align_corners);
  if (nearest) return (float)pixel(image, height, width, round(y), round(x));
  double sum = 0;
  for (int down = 0; down < 2; ++down) {
    for (int right = 0; right < 2; ++right) {
      const double row = floor(y) + down;
      const double column = floor(x) + right;
      const double weight_y = down ? y - floor(y) : 1 - (y - floor(y));
      const double weight_x = right ? x - floor(x) : 1 - (x - floor(x));
      sum += weight_y * weight_x * pixel(image, height, width, row, column);
    }
  }
  return (float)sum;
}
