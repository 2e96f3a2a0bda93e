#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tensorvet {

/// A grid of cells that explains a case. Operations fill it in, and reports draw it.
struct Picture {
  struct Cell {
    enum class Look : uint8_t {
      kPlain,
      /// Not a part of the tensor: padding, or memory between its elements.
      kOutside,
      /// Stands for cells that are left out.
      kOmitted
    };
    std::string text;
    /// Small print, below the text.
    std::string note;
    Look look = Look::kPlain;
    bool highlighted = false;
  };

  /// The centre of the first cell is at (0, 0).
  struct Point {
    double row = 0;
    double column = 0;
  };

  std::string title;
  /// Says in words all that the picture shows by its looks.
  std::string caption;
  /// Either may be empty.
  std::vector<std::string> row_labels;
  std::vector<std::string> column_labels;
  std::vector<std::vector<Cell>> rows;
  std::optional<Point> point;
};

}  // namespace tensorvet
