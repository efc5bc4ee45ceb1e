examples = []
foreach name : ['cifar10', 'classifier', 'custom_op', 'greeks', 'newton', 'ode_fit', 'transformer']
  examples += executable(name, name + '.c', c_args: strict_args, dependencies: wengert_dep)
endforeach
examples_folder = meson.current_build_dir()
