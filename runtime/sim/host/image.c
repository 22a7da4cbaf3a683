/* An enclave's file: a shared object, with its configuration in a section of its own. */
#include "host.h"

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static const char CONFIG_SECTION[] = ".enclave_config";

/* Held from asking whether a file is loaded until it is, so that no two enclaves share one. */
static pthread_mutex_t loader = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local sim_link *being_loaded;

sim_link *bundlegen_sim_attach(void)
{
    return being_loaded;
}

static bool holds(sim_range file, size_t offset, size_t size)
{
    return offset <= file.size && size <= file.size - offset;
}

static sgx_status_t read_config(sim_range file, sim_config *config)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)file.start;
    if (file.size < sizeof *header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_shstrndx >= header->e_shnum || header->e_shoff % _Alignof(Elf64_Shdr) ||
        !holds(file, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr)))
        return SGX_ERROR_INVALID_ENCLAVE;
    const Elf64_Shdr *sections = (const Elf64_Shdr *)(file.start + header->e_shoff);
    for (size_t i = 0; i < header->e_shnum; i++) {
        size_t name = sections[header->e_shstrndx].sh_offset + sections[i].sh_name;
        if (holds(file, name, sizeof CONFIG_SECTION) &&
            memcmp(file.start + name, CONFIG_SECTION, sizeof CONFIG_SECTION) == 0 &&
            holds(file, sections[i].sh_offset, sections[i].sh_size) &&
            sim_parse_config(file.start + sections[i].sh_offset, sections[i].sh_size, config))
            return SGX_SUCCESS;
    }
    return SGX_ERROR_INVALID_METADATA;
}

sgx_status_t sim_read_image(const char *path, sim_range *file, sim_config *config)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return SGX_ERROR_ENCLAVE_FILE_ACCESS;
    struct stat about;
    *file = (sim_range){.start = MAP_FAILED};
    if (fstat(descriptor, &about) == 0 && about.st_size > 0) {
        file->size = (size_t)about.st_size;
        file->start = mmap(NULL, file->size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    }
    close(descriptor);
    if (file->start == MAP_FAILED)
        return SGX_ERROR_INVALID_ENCLAVE;
    sgx_status_t status = read_config(*file, config);
    if (status != SGX_SUCCESS)
        munmap(file->start, file->size);
    return status;
}

static bool is_loaded(const char *path)
{
    void *handle = dlopen(path, RTLD_NOW | RTLD_NOLOAD);
    if (handle)
        dlclose(handle);
    return handle;
}

static void name_descriptor(int descriptor, char name[static PATH_MAX])
{
    /* With the process id, since a sanitizer's symbolizer opens it from another process. */
    snprintf(name, PATH_MAX, "/proc/%d/fd/%d", (int)getpid(), descriptor);
}

static int copy_file(sim_range file)
{
    int copy = memfd_create("enclave", MFD_CLOEXEC);
    if (copy >= 0 && write(copy, file.start, file.size) != (ssize_t)file.size) {
        close(copy);
        return -1;
    }
    return copy;
}

/* An enclave finds this library by a global symbol, which a plug-in's loader would keep local. */
static void become_global(void)
{
    Dl_info self;
    if (dladdr((void *)become_global, &self))
        dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
}

/* The first instance comes from the file itself, for debuggers and profilers to find it. */
static sgx_status_t load(const char *path, sim_range file, sim_image *image)
{
    char name[PATH_MAX];
    *image = (sim_image){.copy = -1};
    if (!realpath(path, name))
        return SGX_ERROR_ENCLAVE_FILE_ACCESS;
    if (is_loaded(name)) {
        image->copy = copy_file(file);
        if (image->copy < 0)
            return SGX_ERROR_OUT_OF_MEMORY;
        name_descriptor(image->copy, name);
    }
    become_global();
    image->handle = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (image->handle)
        return SGX_SUCCESS;
    fprintf(stderr, "bundlegen simulator: %s\n", dlerror());
    if (image->copy >= 0)
        close(image->copy);
    return SGX_ERROR_INVALID_ENCLAVE;
}

sgx_status_t sim_load_image(const char *path, sim_range file, sim_enclave *enclave)
{
    pthread_mutex_lock(&loader);
    being_loaded = &enclave->link;
    sgx_status_t status = load(path, file, &enclave->image);
    being_loaded = NULL;
    pthread_mutex_unlock(&loader);
    return status == SGX_SUCCESS && !enclave->link.run ? SGX_ERROR_INVALID_ENCLAVE : status;
}

void sim_unload_image(sim_image image)
{
    pthread_mutex_lock(&loader);
    dlclose(image.handle);
    if (image.copy >= 0) {
        char name[PATH_MAX];
        name_descriptor(image.copy, name);
        if (!is_loaded(name)) /* else a later copy would get this name, and so this image */
            close(image.copy);
    }
    pthread_mutex_unlock(&loader);
}

void sim_reset_thread_locals(const sim_enclave *enclave)
{
    const char *base = enclave->link.elf_header;
    const Elf64_Ehdr *header = enclave->link.elf_header;
    const Elf64_Phdr *segments = (const Elf64_Phdr *)(base + header->e_phoff);
    for (const Elf64_Phdr *tls = segments; tls < segments + header->e_phnum; tls++) {
        void *block = NULL; /* stays so until this thread first uses one */
        if (tls->p_type == PT_TLS &&
            dlinfo(enclave->image.handle, RTLD_DI_TLS_DATA, (void *)&block) == 0 && block) {
            memset(block, 0, tls->p_memsz);
            memcpy(block, base + tls->p_vaddr, tls->p_filesz);
        }
    }
}
