#!/usr/bin/env bash
# A one-node SLURM with accounting, on loopback, for tests/cluster/. Run it as root on Debian or Ubuntu.
#
#   scripts/slurm.sh [start]   install SLURM if need be, and start whatever is not running
#   scripts/slurm.sh status    succeed only if SLURM's commands reach this cluster, and it takes jobs
#   scripts/slurm.sh stop      cancel its jobs, end its daemons, and remove its config and state
set -euo pipefail

readonly CLUSTER=netagg-test
readonly CONFIG=/etc/slurm/slurm.conf # The default path, since Snakemake's job steps lose SLURM_CONF.
readonly STATE=/var/lib/$CLUSTER
readonly DATABASE_PORT=16818 ACCOUNTING_PORT=16819 # Not the usual ones, which others may hold.
readonly SIGNATURE="# Written by netagg's scripts/slurm.sh"
PATH=$PATH:/usr/sbin

fail() {
    echo "slurm.sh: $*" >&2
    exit 1
}

config_is_ours() {
    [[ -f $CONFIG && $(head -n 1 "$CONFIG") == "$SIGNATURE" ]]
}

# A process id can be used again, so the process must also have been started on our files.
is_running() {
    local pid
    pid=$(cat "$STATE/$1.pid" 2>/dev/null) && grep -qsa "$STATE/$1" "/proc/$pid/cmdline"
}

takes_jobs() {
    [[ $(sinfo --noheader --format %T 2>/dev/null) =~ ^(idle|mixed|allocated|completing)$ ]]
}

keeps_accounts() {
    [[ -n $(sacctmgr --noheader list cluster $CLUSTER 2>/dev/null) ]]
}

database_answers() {
    mariadb --no-defaults --socket "$STATE/mariadbd.socket" --execute "SELECT 1" &>/dev/null
}

slurmdbd_answers() {
    sacctmgr list cluster &>/dev/null
}

queue_is_empty() {
    [[ -z $(squeue --noheader) ]]
}

has_ended() {
    ! is_running "$1"
}

wait_until() {
    for _ in {1..150}; do
        "$@" && return
        sleep 0.2
    done
    return 1
}

write_config() {
    local host=$1 address=$2
    cat >"$CONFIG" <<EOF
$SIGNATURE
ClusterName=$CLUSTER
SlurmctldHost=$host($address)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$STATE/munged.socket
SlurmUser=root
StateSaveLocation=$STATE/controller
SlurmdSpoolDir=$STATE/node
SlurmctldPidFile=$STATE/slurmctld.pid
SlurmdPidFile=$STATE/slurmd.pid
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
ReturnToService=2
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=$address
AccountingStoragePort=$ACCOUNTING_PORT
AccountingStoragePass=$STATE/munged.socket
# The tests read finished jobs from squeue.
MinJobAge=3600
NodeName=$host NodeAddr=$address CPUs=$(nproc) RealMemory=$(awk '/^MemTotal/ {print int($2 / 1024)}' /proc/meminfo)
PartitionName=main Nodes=ALL Default=YES MaxTime=4:00:00 State=UP
EOF
}

install_packages() {
    local package missing=()
    for package in munge slurmctld slurmd slurmdbd slurm-client mariadb-server-core mariadb-client-core; do
        [[ $(dpkg-query -Wf '${db:Status-Status}' $package 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    apt-get update -qq
    # MariaDB's core packages hold its programs and no service. They must not displace a MySQL.
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends --no-remove "${missing[@]}" >/dev/null ||
        fail "could not install ${missing[*]} beside this machine's packages."
}

# With --no-defaults, MariaDB reads none of the machine's settings, and so finds none of its databases.
start_database() {
    local address=$1 password=$2
    local options=(--no-defaults --datadir="$STATE/database" --innodb-log-file-size=16M)
    [[ -d $STATE/database ]] || mariadb-install-db "${options[@]}" --skip-test-db >"$STATE/mariadbd.log" 2>&1
    echo "GRANT ALL ON slurm_acct_db.* TO slurm IDENTIFIED BY '$password';" |
        install --mode 600 /dev/stdin "$STATE/grant.sql"
    setsid --fork mariadbd "${options[@]}" --user=root --bind-address="$address" --port=$DATABASE_PORT \
        --socket="$STATE/mariadbd.socket" --pid-file="$STATE/mariadbd.pid" --init-file="$STATE/grant.sql" \
        </dev/null >>"$STATE/mariadbd.log" 2>&1
    wait_until database_answers || fail "the database did not come up. See the logs in $STATE."
}

start_accounting() {
    local host=$1 address=$2 password
    password=$(sha256sum <"$STATE/munged.key" | cut -c 1-32)
    is_running mariadbd || start_database "$address" "$password"
    install --mode 600 /dev/stdin "$STATE/slurmdbd.conf" <<EOF
DbdHost=$host
DbdAddr=$address
DbdPort=$ACCOUNTING_PORT
CommunicationParameters=NoInAddrAny
AuthInfo=socket=$STATE/munged.socket
SlurmUser=root
PidFile=$STATE/slurmdbd.pid
LogFile=$STATE/slurmdbd.log
StorageType=accounting_storage/mysql
StorageHost=$address
StoragePort=$DATABASE_PORT
StorageUser=slurm
StoragePass=$password
EOF
    # slurmdbd takes no paths as options. It finds its config beside SLURM_CONF, and its name marks it as ours.
    is_running slurmdbd || (SLURM_CONF=$STATE/slurm.conf exec -a "$STATE/slurmdbd" slurmdbd)
    wait_until slurmdbd_answers || fail "slurmdbd did not come up. See the logs in $STATE."
}

start() {
    if [[ -e $CONFIG || -L $CONFIG ]]; then
        config_is_ours || fail "$CONFIG belongs to another cluster, and is left as it is."
    elif command -v sbatch >/dev/null && [[ ! -e /usr/sbin/slurmctld || -d /run/slurm/conf ]]; then
        fail "this machine has another cluster's SLURM commands, which a config at $CONFIG would redirect."
    fi
    [[ $EUID == 0 ]] || fail "run it as root."

    # SLURM listens either everywhere or on the address of the host's name.
    local address
    address=$(getent ahostsv4 "$(hostname)" | awk 'NR == 1 {print $1}') || true
    [[ $address == 127.* ]] || fail "the name $(hostname) must resolve to a loopback address in /etc/hosts."

    install_packages
    umask 022
    mkdir -p "$STATE"/{controller,node} "$(dirname "$CONFIG")"
    is_running slurmctld || write_config "$(hostname -s)" "$address"
    [[ -f $STATE/munged.key ]] || mungekey --create --keyfile "$STATE/munged.key"
    is_running munged || munged --key-file "$STATE/munged.key" --socket "$STATE/munged.socket" \
        --pid-file "$STATE/munged.pid" --log-file "$STATE/munged.log" --seed-file "$STATE/munged.seed"
    start_accounting "$(hostname -s)" "$address"
    for daemon in slurmctld slurmd; do
        is_running $daemon || $daemon -f "$CONFIG" -L "$STATE/$daemon.log"
    done
    wait_until takes_jobs || fail "the node did not come up. See the logs in $STATE."
    wait_until keeps_accounts || fail "the cluster did not reach slurmdbd. See the logs in $STATE."
    echo "SLURM is running on $address."
}

status() {
    config_is_ours || fail "no cluster has been started with this script."
    is_running slurmctld && is_running slurmd && takes_jobs || fail "the test cluster is not running."
    [[ $(scontrol show config) =~ ClusterName\ +=\ $CLUSTER ]] || fail "SLURM's commands reach another cluster."
    keeps_accounts || fail "the test cluster keeps no accounts. Stop it, and start it again."
    echo "SLURM is running."
}

stop() {
    [[ -d $STATE ]] || return 0
    [[ $EUID == 0 ]] || fail "run it as root."
    if config_is_ours && is_running slurmctld; then
        scancel --partition main
        wait_until queue_is_empty || echo "slurm.sh: some jobs are still ending." >&2
    fi
    for daemon in slurmd slurmctld slurmdbd mariadbd munged; do
        if is_running $daemon; then
            kill "$(cat "$STATE/$daemon.pid")"
            wait_until has_ended $daemon || fail "$daemon did not end."
        fi
    done
    if config_is_ours; then
        rm "$CONFIG"
    fi
    rm -r "$STATE"
}

# Variables such as SLURM_CONF and SLURM_CLUSTERS would point SLURM's commands at another cluster.
unset "${!SLURM_@}" "${!SCANCEL_@}" "${!SINFO_@}" "${!SQUEUE_@}" "${!MYSQL_@}" "${!MARIADB_@}"

case ${1:-start} in
start | status | stop) "${1:-start}" ;;
*) fail "usage: scripts/slurm.sh [start|status|stop]" ;;
esac
