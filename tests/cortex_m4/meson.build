executable('export_tiny', 'export_tiny.c', dependencies: wengert_dep)
