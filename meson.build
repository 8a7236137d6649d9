project('tailrace', 'c',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>= 1.0',
  default_options: ['c_std=c11', 'warning_level=2', 'werror=true', 'buildtype=debugoptimized',
                    'b_lto=true'])

compiler = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DTAILRACE_VERSION="@0@"'.format(meson.project_version()),
  compiler.get_supported_arguments(
    '-Wshadow', '-Wformat=2', '-Wmissing-prototypes', '-Wstrict-prototypes', '-Wvla', '-Wundef',
    '-fstack-protector-strong',
    # Members left out of an initialiser are zero, and the code relies on that.
    '-Wno-missing-field-initializers'),
  language: 'c')

subdir('src')
tailrace = executable('tailrace', command_sources, dependencies: core, install: true)
subdir('packaging')
subdir('tests/unit')
subdir('tests/faults')
subdir('bench')
