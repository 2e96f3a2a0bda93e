// The bindings of an ordinary PyTorch extension. Nothing in it knows of tensorvet.
#include <torch/extension.h>

torch::Tensor sample_cuda(const torch::Tensor& x, const torch::Tensor& grid, bool align_corners);
std::vector<torch::Tensor> gradients_cuda(const torch::Tensor& x, const torch::Tensor& grid,
                                          const torch::Tensor& grad_y, bool align_corners);

static void check(const torch::Tensor& x, const torch::Tensor& grid) {
  TORCH_CHECK(x.is_cuda() && grid.device() == x.device(), "x and grid must be on one GPU");
  TORCH_CHECK(x.dim() == 4 && grid.dim() == 4 && grid.size(0) == x.size(0) && grid.size(3) == 2,
              "x must be (n, c, h, w), and grid (n, rows, columns, 2)");
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.def("sample", [](const torch::Tensor& x, const torch::Tensor& grid, bool align_corners) {
    check(x, grid);
    return sample_cuda(x, grid, align_corners);
  });
  m.def("gradients", [](const torch::Tensor& x, const torch::Tensor& grid,
                        const torch::Tensor& grad_y, bool align_corners) {
    check(x, grid);
    return gradients_cuda(x, grid, grad_y, align_corners);
  });
}
