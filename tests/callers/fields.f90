! Arrays behind one helper, of which some have labels. An upload's size tells its call.
module transfers
  implicit none
contains
  subroutine push(a, n)
    integer, intent(in) :: n
    real :: a(n)
    !$omp target enter data map(to: a)
    !$omp target exit data map(release: a)
  end subroutine
end module

program fields
  use, intrinsic :: iso_c_binding
  use transfers
  implicit none
  include 'offload-label.inc'
  real, allocatable, target :: u(:), v(:, :), w(:)
  character(20) :: padded = 'wind speed'

  allocate (u(100), v(20, 10), w(300), source=0.0)
  call offload_label(v, 800_c_size_t, padded)
  call offload_label_address(c_loc(w), 1200_c_size_t, 'by address')
  call push(u, 100) ! // first
  call push(v, 200) ! // second
  call push(w, 300)
  deallocate (w)
  allocate (w(300), source=0.0)
  call push(w, 299)
  print *, 'done'
end program
