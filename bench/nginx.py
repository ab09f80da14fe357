"""The benchmark's own web server, on 127.0.0.1."""

import contextlib
import os
import subprocess
import tempfile
import time
from pathlib import Path

CONFIGURATION = """
{user}
daemon off;
pid nginx.pid;
worker_processes 1;
worker_rlimit_nofile 8192;
events {{}}
http {{
    access_log off;
    sendfile on;
    tcp_nopush on;
    keepalive_requests 1000000;
    open_file_cache max=6000;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
    ssl_protocols TLSv1.2 TLSv1.3;
    ssl_certificate certificate.pem;
    ssl_certificate_key key.pem;
    server {{
        listen 127.0.0.1:{port};
        listen 127.0.0.1:{tls_port} ssl http2;
        location /web/page/ {{ open_file_cache off; types {{ text/html html; text/javascript mjs; application/wasm wasm; }} }}
        # What is published here changes during a measurement. Two catalogs may have one size and date.
        location ~ /published/.*/haul\\.json$ {{ open_file_cache off; etag off; if_modified_since off; }}
        location ~ /published/ {{ open_file_cache off; }}
    }}
}}
"""


@contextlib.contextmanager
def serving(root, port, tls_port):
    """Serves `root`, and gives the path of the certificate. It fails if a port is taken, so no other server is used."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "html").symlink_to(root)
        user = "user root;" if os.getuid() == 0 else ""
        (folder / "nginx.conf").write_text(CONFIGURATION.format(user=user, port=port, tls_port=tls_port))
        certify = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=bench"
        certify += " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem"
        subprocess.run(certify.split(), cwd=folder, check=True, capture_output=True)
        server = subprocess.Popen(["nginx", "-p", folder, "-c", "nginx.conf", "-e", "error.log"])
        try:
            while not (folder / "nginx.pid").exists():  # which it writes once it listens
                if server.poll() is not None:
                    raise SystemExit("bench: nginx did not start; --port chooses other ports")
                time.sleep(0.02)
            yield folder / "certificate.pem"
        finally:
            server.terminate()
            server.wait()
