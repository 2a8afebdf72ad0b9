! As scenes.c, with one scene. Its names are long, so that a directive for all of them needs a second line.
program scenes
  implicit none
  integer, allocatable :: coefficients_of_the_first_term(:), coefficients_of_the_second_term(:), running_totals(:)
  integer :: offsets_that_the_kernel_changes(1024), coefficients_of_the_third_term(1024), step, i

  ! moves 24, 12, 9 with 1 change
  coefficients_of_the_first_term = [(i, i = 1, 1024)]
  coefficients_of_the_second_term = 2 * coefficients_of_the_first_term
  coefficients_of_the_third_term = 3
  offsets_that_the_kernel_changes = 4
  running_totals = coefficients_of_the_first_term
  ! region begins
  do step = 1, 4
    !$acc parallel loop &
    !$acc copyin(coefficients_of_the_first_term, coefficients_of_the_second_term) copy(running_totals) &
    !$acc copyin(coefficients_of_the_third_term, offsets_that_the_kernel_changes)
    do i = 1, 1024
      offsets_that_the_kernel_changes(i) = offsets_that_the_kernel_changes(i) + coefficients_of_the_third_term(i)
      running_totals(i) = running_totals(i) + coefficients_of_the_first_term(i) + coefficients_of_the_second_term(i)
      running_totals(i) = running_totals(i) + offsets_that_the_kernel_changes(i)
    end do
  end do
  ! region ends
  print *, sum(running_totals), sum(offsets_that_the_kernel_changes)
end program
