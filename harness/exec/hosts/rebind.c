#include "exec/hosts/rebind.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
  const char* name;
  uintptr_t original;
  uintptr_t replacement;
} Binding;

static void overwrite(const struct dl_phdr_info* library, ElfW(Addr) * field, ElfW(Addr) value) {
  const size_t page_size = (size_t)getpagesize();
  void* const page = (void*)((uintptr_t)field & -page_size);
  for (size_t i = 0; i < library->dlpi_phnum; ++i) {
    const ElfW(Phdr)* const segment = &library->dlpi_phdr[i];
    const uintptr_t offset = (uintptr_t)field - library->dlpi_addr - segment->p_vaddr;
    if (segment->p_type != PT_LOAD || offset >= segment->p_memsz) continue;
    const int protection = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                           (segment->p_flags & PF_X ? PROT_EXEC : 0);
    if (mprotect(page, page_size, protection | PROT_WRITE) != 0) return;
    *field = value;
    mprotect(page, page_size, protection);
  }
}

/* The loader has made these addresses absolute. */
static void* table_of(const struct dl_phdr_info* library, ElfW(Sxword) tag) {
  for (size_t i = 0; i < library->dlpi_phnum; ++i) {
    if (library->dlpi_phdr[i].p_type != PT_DYNAMIC) continue;
    const ElfW(Dyn)* entry = (const void*)(library->dlpi_addr + library->dlpi_phdr[i].p_vaddr);
    for (; entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == tag) return (void*)entry->d_un.d_ptr;
    }
  }
  return NULL;
}

static int rebind(struct dl_phdr_info* library, size_t size, void* data) {
  (void)size;
  if (!strstr(library->dlpi_name, "/libc.so.")) return 0;
  const Binding* const binding = data;
  const char* const names = table_of(library, DT_STRTAB);
  // No entry says how many symbols there are. Their names come right after them.
  for (ElfW(Sym)* symbol = table_of(library, DT_SYMTAB);
       symbol && (uintptr_t)(symbol + 1) <= (uintptr_t)names; ++symbol) {
    if (library->dlpi_addr + symbol->st_value == binding->original &&
        strcmp(names + symbol->st_name, binding->name) == 0) {
      overwrite(library, &symbol->st_value, binding->replacement - library->dlpi_addr);
    }
  }
  return 1;
}

void rebind_in_libc(const char* name, const void* original, const void* replacement) {
  Binding binding = {name, (uintptr_t)original, (uintptr_t)replacement};
  dl_iterate_phdr(rebind, &binding);
}
