# examples/appserver for Puppet, to time a run that changes nothing. It checks the
# same things with the same commands, but reads finished files where the example
# renders them and decrypts nothing, which favours Puppet.
$copies = '/root/copies'
Exec { path => '/usr/sbin:/usr/bin:/sbin:/bin', provider => shell }

user { 'auditor': ensure => present, uid => 2002, comment => 'Reads the logs', shell => '/bin/sh', managehome => true }
user { 'contractor': ensure => absent }
user { 'oncall': ensure => present, uid => 2001, comment => 'Runs the machine', shell => '/bin/bash', managehome => true, groups => ['admins'] }
user { 'notes': ensure => present, system => true, home => '/srv/notes', shell => '/usr/sbin/nologin' }
group { 'admins': ensure => present }

package { ['sudo', 'nftables', 'postgresql', 'git', 'python3']: ensure => installed }

file { ['/srv/notes', '/srv/notes-origin']: ensure => directory, owner => 'notes' }
file { '/etc/notes': ensure => directory }
$files = {
  '/home/oncall/.ssh/authorized_keys'      => ['oncall', '0600'],
  '/etc/sudoers.d/admins'                  => ['root', '0440'],
  '/etc/nftables.conf'                     => ['root', '0644'],
  '/etc/notes/db_password'                 => ['notes', '0600'],
  '/srv/notes-origin/notes.py'             => ['notes', '0644'],
  '/etc/systemd/system/notes.service'      => ['root', '0644'],
  '/etc/systemd/system/notes-tidy.service' => ['root', '0644'],
  '/etc/systemd/system/notes-tidy.timer'   => ['root', '0644'],
}
$files.each |$path, $access| {
  file { $path: ensure => file, owner => $access[0], mode => $access[1], content => file("${copies}${path}") }
}

exec { 'role':
  command     => 'false',
  environment => ["PGPASSWORD=${file("${copies}/etc/notes/db_password")}"],
  unless      => "psql --no-psqlrc --no-password -At --host=localhost --username=notes -c \"select 'ok'\"",
}

exec { 'checkout':
  command => 'false',
  user    => 'notes',
  cwd     => '/srv/notes/current',
  unless  => 'git ls-remote origin main | grep -q "$(git rev-parse HEAD)"',
}

service { ['nftables', 'postgresql', 'notes', 'notes-tidy.timer']: ensure => running, enable => true }
