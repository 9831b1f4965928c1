/* Several hosts on one machine: network namespaces, joined by a bridge in a namespace that the
 * calling thread makes for itself. Nothing of the machine's own network is touched or reachable. */
#pragma once

#include "common/base.h"

/* The caller's address on the bridge. Host n, from 2, is HOSTS_PREFIX n. */
#define HOSTS_PREFIX "10.77.0."
#define HOSTS_OWN HOSTS_PREFIX "1"

/* False if this process may not make namespaces. Threads and programs started later are inside. */
bool hosts_begin(void);
/* Returns the descriptor of the new host's namespace. */
int hosts_add(int number);
/* While a host is cut off, its packets vanish. */
void hosts_cut_off(int number, bool is_cut_off);
