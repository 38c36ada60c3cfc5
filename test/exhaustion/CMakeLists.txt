# The linker sends the runtime's requests of the OS and of its allocator through faults.cpp.
set(wrapped mmap mprotect madvise pthread_create pthread_key_create fork posix_spawnp
            epoll_create1 epoll_ctl eventfd pipe2 fcntl accept4
            _ZN6heddle8platform8allocateEmm _ZN6heddle8platform15allocate_zeroedEmm
            _ZN6heddle8platform23open_process_descriptorEi)
list(TRANSFORM wrapped PREPEND "LINKER:--wrap=")
heddle_add_catch_test(exhaustion_tests faults.cpp faults_test.cpp footprint_test.cpp
                      LIBRARIES heddle_runtime)
target_link_options(exhaustion_tests PRIVATE ${wrapped})

add_test(NAME exhaustion.ruby
         COMMAND sh -c "ulimit -v 4000000 && exec \"$0\" test --jit --aot --workers 4 --jobs 1 \"$1\""
                 $<TARGET_FILE:heddle> ${CMAKE_CURRENT_SOURCE_DIR}/ruby)
set_tests_properties(exhaustion.ruby PROPERTIES TIMEOUT 600)
