#include "platform/win32.h"

#include "platform/system.h"

#include <wincrypt.h>

static bool append_as_text(const haul_allocator *allocator, const CERT_CONTEXT *certificate, haul__buffer *out) {
    DWORD size = 0;
    CryptBinaryToStringA(certificate->pbCertEncoded, certificate->cbCertEncoded, CRYPT_STRING_BASE64HEADER, NULL,
                         &size);
    char *room = haul__buffer_room(allocator, out, size);
    if (room && CryptBinaryToStringA(certificate->pbCertEncoded, certificate->cbCertEncoded, CRYPT_STRING_BASE64HEADER,
                                     room, &size))
        out->size += size;
    return room != NULL;
}

/* Wine, and so Proton, accepts every certificate when it is asked to check one as Windows does. */
bool haul__authorities_to_check_by(const haul_allocator *allocator, haul__buffer *out) {
    if (!GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "wine_get_version"))
        return true;
    /* So that no authorities at all still means that nobody is trusted. */
    bool ok = haul__buffer_append(allocator, out, "\n", 1);
    HCERTSTORE store = CertOpenSystemStoreW(0, L"ROOT");
    for (const CERT_CONTEXT *each = NULL; store && (each = CertEnumCertificatesInStore(store, each));)
        ok = ok && append_as_text(allocator, each, out);
    if (store)
        CertCloseStore(store, 0);
    return ok;
}
