# nginx on Debian or Ubuntu, serving one site on port 80. Run it as root, on a
# machine whose nginx configuration you do not mind replacing.
run_list = ["role[web]"]
