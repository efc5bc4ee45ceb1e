examples = []
foreach name : [
  'cifar10', 'classifier', 'custom_op', 'greeks', 'hmc', 'newton', 'ode_fit', 'springs', 'transformer',
]
  examples += executable(name, name + '.c', c_args: strict_args, dependencies: wengert_dep)
endforeach

ipopt = dependency('ipopt', required: false, include_type: 'system')
if ipopt.found()
  examples += executable('cart_pole', 'cart_pole.c',
    c_args: strict_args,
    dependencies: [wengert_dep, ipopt])
endif

gpt2_net = static_library('gpt2_net', 'gpt2_net.c', c_args: strict_args, dependencies: wengert_dep)
examples += executable('gpt2', 'gpt2.c',
  c_args: strict_args,
  link_with: gpt2_net,
  dependencies: wengert_dep)
examples_folder = meson.current_build_dir()
