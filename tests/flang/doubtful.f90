! Things that flang 22's code cannot do right.
program doubtful
  use iso_c_binding
  use omp_lib
  implicit none
  type(c_ptr) :: nothing = c_null_ptr
  integer, allocatable :: cube(:, :, :)
  integer :: i
  character(5) :: word

  allocate(cube(2, 3, 4), source=0)
  do i = 1, 3
    !$omp target update to(cube(:, i, 2))
    !$omp target update to(cube(:, i:i, 2))
  end do
  !$omp target data use_device_ptr(nothing)
  !$omp end target data
  !$omp target parallel num_threads(3)
  !$omp cancel parallel
  !$omp do
  do i = 1, 4
    cube(1, 1, i) = 6
  end do
  !$omp end target parallel
  word = 'hello'
  !$omp target map(from: i)
  i = ichar(word(2:2))
  !$omp end target
  !$omp target data map(cube)
  call omp_set_default_device(1)
  !$omp end target data
  print '(i0)', sum(cube)
end program
