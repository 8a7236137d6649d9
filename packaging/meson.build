# What `meson install` puts beside the program.
datadir = get_option('datadir')

# The page is written from the program's help, which a build for another machine cannot run.
if meson.can_run_host_binaries()
  custom_target('man-page', input: 'tailrace.1.in', output: 'tailrace.1',
    command: [find_program('write-man-page'), tailrace, '@INPUT@'], capture: true,
    install: true, install_dir: get_option('mandir') / 'man1')
endif

install_data('completion.bash', rename: 'tailrace',
  install_dir: datadir / 'bash-completion/completions')

configure_file(input: 'tailrace@.service.in', output: 'tailrace@.service',
  configuration: {'program': get_option('prefix') / get_option('bindir') / 'tailrace'},
  install_dir: 'lib/systemd/system')
install_data('sysusers.conf', rename: 'tailrace.conf', install_dir: 'lib/sysusers.d')
install_data('tmpfiles.conf', rename: 'tailrace.conf', install_dir: 'lib/tmpfiles.d')

install_data('alerts.yml', install_dir: datadir / 'tailrace')
install_subdir('examples', install_dir: datadir / 'tailrace')
install_data('../README.md', '../LICENSE', install_dir: datadir / 'doc/tailrace')
install_subdir('../docs', install_dir: datadir / 'doc/tailrace')
