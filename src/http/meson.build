sources += files('callers.c', 'guests.c', 'server.c')
dependencies += [dependency('libmicrohttpd'), dependency('gnutls')]
