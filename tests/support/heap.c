#include "support/heap.h"

#include "support/host.h"

#include <stdlib.h>
#include <string.h>

/* Lies just before each block. */
typedef struct block_header {
    void *start;
    size_t size;
} block_header;

static void *counted_alloc(void *user, size_t size, size_t align) {
    counted_heap *heap = user;
    size_t call = ++heap->calls;
    size_t fail_at = heap->fail_at;
    if (fail_at && (call == fail_at || (call > fail_at && heap->lasting))) {
        heap->refused = true;
        return NULL;
    }
    heap->misuses += align == 0 || (align & (align - 1)) != 0;
    /* The block is aligned as asked and no better, and is not zeroed, so that relying on either shows. */
    size_t room = 2 * (align > sizeof(block_header) ? align : sizeof(block_header));
    void *start;
    if (posix_memalign(&start, room, room + align + size) != 0)
        return NULL;
    char *block = (char *)start + room + align;
    memcpy(block - sizeof(block_header), &(block_header){start, size}, sizeof(block_header));
    memset(block, 0xA5, size < 4096 ? size : 4096);
    heap->blocks++;
    heap->bytes += size;
    return block;
}

static void counted_free(void *user, void *block, size_t size) {
    counted_heap *heap = user;
    block_header header;
    memcpy(&header, (char *)block - sizeof header, sizeof header);
    heap->misuses += header.size != size;
    heap->blocks--;
    heap->bytes -= header.size;
    aligned_free(header.start);
}

haul_allocator counted_heap_hooks(counted_heap *heap) {
    return (haul_allocator){counted_alloc, counted_free, heap};
}
