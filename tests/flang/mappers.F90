! User-defined mappers, which need OpenMP 5.0. gfortran 12 cannot parse them.
program mappers
  use checks
  implicit none
  type vector
    integer :: length
    integer, allocatable :: values(:)
  end type
  !$omp declare mapper(front: vector :: v) map(v%length, v%values(1:2))
  !$omp declare mapper(whole: vector :: v) map(v%length, v%values)
  type(vector) :: v
  integer :: i

  v = vector(4, [1, 2, 3, 4])
  !$omp target teams distribute parallel do map(mapper(whole), tofrom: v)
  do i = 1, 4
    v%values(i) = v%values(i) * v%length
  end do
  call check(all(v%values == [4, 8, 12, 16]), 'a mapper')

  !$omp target enter data map(mapper(front), to: v)
  v%values = 0
  !$omp target exit data map(mapper(front), from: v)
  call check(all(v%values == [4, 8, 0, 0]), 'a mapper of a section')
  call finish()
end program
