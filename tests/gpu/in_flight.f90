! flang's deferred regions, whose kernels can finish only once all have started.
module gate
  implicit none
  integer, parameter :: regions = 64
  integer :: started = 0, results(regions) = 0
  !$omp declare target(started)
contains
  subroutine issue(result)
    integer :: result
    !$omp target nowait map(from: result)
    !$omp atomic update
    started = started + 1
    do
      !$omp atomic read
      result = started
      if (result == regions) exit
    end do
    !$omp end target
  end subroutine
end module

program in_flight
  use gate
  implicit none
  integer :: i

  do i = 1, regions
    call issue(results(i))
  end do
  !$omp taskwait
  print '(i0)', sum(results)
end program
