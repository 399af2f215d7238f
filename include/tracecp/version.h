#ifndef TRACECP_VERSION_H
#define TRACECP_VERSION_H

#define TC_VERSION "0.1.0"

#endif
