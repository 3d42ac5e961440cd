<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="converge" tests="15" failures="0" errors="0" time="72.442">
  <testsuite name="(run)" hostname="web01" timestamp="2025-03-01T12:00:00" tests="1" failures="0" errors="0" skipped="0" time="0.003">
    <testcase classname="web01.(run)" name="run" time="0.003"><system-out>site.hcl:4:3: warning: Unknown property &#34;mdoe&#34;
  4 |   mdoe = &#34;0644&#34;
    |   ^^^^
  Did you mean &#34;mode&#34;?
warning: dropped a notification for service[old], which is no longer declared
Run complete in 1m15s: 6/14 resources updated, 1 skipped, 1 failed (ignored)
</system-out></testcase>
  </testsuite>
  <testsuite name="nginx" hostname="web01" timestamp="2025-03-01T12:00:00" tests="9" failures="0" errors="0" skipped="1" time="0.000">
    <testcase classname="web01.nginx" name="package[nginx] install" time="0.000"></testcase>
    <testcase classname="web01.nginx" name="template[/etc/nginx/nginx.conf] create" time="0.000"><system-out>- update /etc/nginx/nginx.conf
  --- /etc/nginx/nginx.conf
  +++ /etc/nginx/nginx.conf
  @@ -1,3 +1,2 @@
   user www-data;
  --- old
  -workers 2;
  +workers 4;
  \ No newline at end of file
</system-out></testcase>
    <testcase classname="web01.nginx" name="execute[init] run" time="0.000"><skipped message="skipped due to not_if &#34;test -e /srv/x&#34;"/></testcase>
    <testcase classname="web01.nginx" name="nginx_site[blog] enable" time="0.000"></testcase>
    <testcase classname="web01.nginx" name="link[/etc/nginx/blog] create" time="0.000"></testcase>
    <testcase classname="web01.nginx" name="nginx_site[shop] enable" time="0.000"></testcase>
    <testcase classname="web01.nginx" name="file[/etc/shop.key] create" time="0.000"><system-out>- create /etc/shop.key
  no diff: the content is sensitive
</system-out></testcase>
    <testcase classname="web01.nginx" name="service[nginx] reload" time="0.000"><system-out>notified by file[/etc/a] (immediately, left from an earlier run)
notified by file[/etc/b] (delayed)
notified by file[/etc/c] (delayed)
and by 2 more
- reload nginx
</system-out></testcase>
    <testcase classname="web01.nginx" name="service[cron] start" time="0.000"><system-out>notified by file[/etc/b] (delayed)
</system-out></testcase>
  </testsuite>
  <testsuite name="app" hostname="web01" timestamp="2025-03-01T12:00:00" tests="5" failures="0" errors="0" skipped="1" time="72.400">
    <testcase classname="web01.app" name="log[hidden] write" time="0.000"></testcase>
    <testcase classname="web01.app" name="log[disk] write" time="0.000"><system-out>[error] The disk is full.
        Free some space.
</system-out></testcase>
    <testcase classname="web01.app" name="remote_file[/srv/app.tar] create" time="72.400"><system-out>- download /srv/app.tar
</system-out></testcase>
    <testcase classname="web01.app" name="execute[build] run" time="0.000"><system-out>failed: `make` exited 2
retrying in 2s (1 of 3)
| cc -o app app.c
- run `make`
</system-out></testcase>
    <testcase classname="web01.app" name="execute[migrate] run" time="0.000"><skipped message="failed (ignored): `./migrate` exited 1"/><system-out>failed (ignored): `./migrate` exited 1
  | no database
  site.hcl:4:3: Unknown property &#34;mdoe&#34;
    4 |   mdoe = &#34;0644&#34;
      |   ^^^^
    Did you mean &#34;mode&#34;?
declared at recipes/app.hcl:8
</system-out></testcase>
  </testsuite>
</testsuites>
