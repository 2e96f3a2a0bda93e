file(GLOB python_adapters CONFIGURE_DEPENDS *.py)
tensorvet_share(adapters ${python_adapters})
