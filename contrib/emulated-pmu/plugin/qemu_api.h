/* The part of QEMU's plugin interface, version 1, that we use.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Debian's qemu-user loads plugins, but ships no header for them.  */

#ifndef PMU_QEMU_API_H
#define PMU_QEMU_API_H

#include "support/system.h"

/* What a plugin exports.  */

#define QEMU_EXPORT __attribute__ ((visibility ("default")))

/* The start of QEMU's description of itself.  */

struct qemu_info
{
  const char *target_name;
};

extern QEMU_EXPORT int qemu_plugin_version;
extern QEMU_EXPORT int qemu_plugin_install (uint64_t id,
					    const struct qemu_info *info,
					    int argc, char **argv);

/* A block that is being translated, and one of its instructions.  */

struct qemu_block;
struct qemu_instruction;

extern size_t qemu_plugin_tb_n_insns (const struct qemu_block *);
extern struct qemu_instruction *
qemu_plugin_tb_get_insn (const struct qemu_block *, size_t index);
extern size_t qemu_plugin_insn_size (const struct qemu_instruction *);

/* The instruction's address in the guest, and in QEMU's own memory.  */
extern uint64_t qemu_plugin_insn_vaddr (const struct qemu_instruction *);
extern void *qemu_plugin_insn_haddr (const struct qemu_instruction *);

/* Have HOOK called with DATA just before a block or an instruction runs.  */

typedef void qemu_run_hook (unsigned vcpu, void *data);

/* The FLAGS of a hook that does not look at the guest's registers.  */
#define QEMU_NO_REGISTERS 0

extern void qemu_plugin_register_vcpu_tb_exec_cb (struct qemu_block *,
						  qemu_run_hook *hook,
						  int flags, void *data);
extern void qemu_plugin_register_vcpu_insn_exec_cb (struct qemu_instruction *,
						    qemu_run_hook *hook,
						    int flags, void *data);

/* Have the plugin ID told of each translation, of each thread that starts,
   or ends before its process, and of each system call and its result.  */

typedef void qemu_translate_hook (uint64_t id, struct qemu_block *);
typedef void qemu_thread_hook (uint64_t id, unsigned vcpu);
typedef void qemu_syscall_hook (uint64_t id, unsigned vcpu, int64_t number,
				uint64_t, uint64_t, uint64_t, uint64_t,
				uint64_t, uint64_t, uint64_t, uint64_t);
typedef void qemu_result_hook (uint64_t id, unsigned vcpu, int64_t number,
			       int64_t result);

extern void qemu_plugin_register_vcpu_tb_trans_cb (uint64_t id,
						   qemu_translate_hook *);
extern void qemu_plugin_register_vcpu_init_cb (uint64_t id,
					       qemu_thread_hook *);
extern void qemu_plugin_register_vcpu_exit_cb (uint64_t id,
					       qemu_thread_hook *);
extern void qemu_plugin_register_vcpu_syscall_cb (uint64_t id,
						  qemu_syscall_hook *);
extern void qemu_plugin_register_vcpu_syscall_ret_cb (uint64_t id,
						      qemu_result_hook *);

#endif /* PMU_QEMU_API_H */
