// The C library's functions that can act on a cancellation. `dlopen` and `dlclose` run constructors and destructors.
cancellation_points! {
    accept4 clock_nanosleep close connect dlclose dlopen epoll_wait fallocate fallocate64 fcntl fcntl64 fdatasync fflush
    fsync getrandom msync nanosleep open open64 openat openat64 pause poll ppoll pread pread64 pthread_cond_timedwait
    pthread_cond_wait pthread_join puts pwrite pwrite64 read readv recv recvfrom recvmsg sem_timedwait sem_wait send
    sendmsg sendto sigtimedwait sigwait sigwaitinfo usleep wait4 waitid waitpid write writev
}
