# For .cu files, on top of .clang-tidy. Switched off, and why:
#   clang-analyzer-*   takes minutes on CUDA's headers
#   no-int-to-ptr      a warp can shuffle a pointer only as an integer
InheritParentConfig: true
Checks: >
  -clang-analyzer-*,
  -performance-no-int-to-ptr
