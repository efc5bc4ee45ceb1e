subdir('command')
subdir('man')
subdir('accuracy')
subdir('examples')
