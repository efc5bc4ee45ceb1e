/* What the command uses of glibc, in the terms of macOS. There, the build puts this header before
 * each of the command's files. */
#ifndef TOOLS_COMMAND_SUPPORT_MACOS_H
#define TOOLS_COMMAND_SUPPORT_MACOS_H

#include <locale.h>
#include <stdio.h>
#include <wctype.h>

#include <xlocale.h> /* after the headers whose _l functions it is to declare */

extern char **environ;

#define UNICODE_LOCALE "en_US.UTF-8"

/* For a stream that only writes, through a function that returns 0 when it fails. */
#define open_writer(cookie, write) funopen(cookie, NULL, write, NULL, NULL)
typedef int size_to_write, size_written;

#endif
