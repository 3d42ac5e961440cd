# Managed by converge.
server {
    listen ${port};
    server_name ${join(" ", server_names)};
    root ${root};

    location / {
        try_files $uri $uri/ =404;
    }
}
