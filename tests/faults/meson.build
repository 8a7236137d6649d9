# The program, with its own calls to the C library passing through faults.c.
wraps = []
foreach name : ['open64', 'mkostemp64', 'pread64', 'pwrite64', 'fstat64', 'ftruncate64',
                'fdatasync', 'fsync', 'rename', 'unlink', 'mkdir', 'opendir', 'readdir64',
                'malloc', 'calloc', 'realloc', 'strdup', 'vasprintf']
  wraps += '-Wl,--wrap=' + name
endforeach
executable('tailrace', 'faults.c', objects: tailrace.extract_all_objects(recursive: false),
           dependencies: core, link_args: wraps,
           build_by_default: get_option('b_sanitize') != 'none')
