! The module of arrays.f90, which is compiled apart from it.
module fields
  implicit none
  real(8), allocatable :: pressure(:, :), density(:)
  real(8) :: table(9)
end module
