# Managed by converge.
user ${node.nginx.user};
worker_processes ${node.nginx.workers};
pid /run/nginx.pid;
error_log /var/log/nginx/error.log;

events {
    worker_connections ${node.nginx.worker_connections};
}

http {
    include ${node.nginx.dir}/mime.types;
    default_type application/octet-stream;
    access_log /var/log/nginx/access.log;
    sendfile on;
    server_tokens off;
    keepalive_timeout ${node.nginx.keepalive_timeout};

    include ${node.nginx.sites_dir}/*;
}
