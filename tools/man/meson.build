# The page is made from the command's own help, so the build must be able to run the command.
man_page = []
if meson.can_run_host_binaries()
  man_page = custom_target(
    input: ['make_page.py', 'wengert.1.in'],
    output: 'wengert.1',
    command: [find_program('python3'), '@INPUT@', wengert_command],
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man1')
endif
