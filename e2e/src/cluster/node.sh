#!/bin/bash
# Runs containerd and kubelet in mount, process and cgroup namespaces of their own, so that they
# leave nothing on the machine. The current folder holds their configuration and gets their logs.
# Killing this script ends the node and all its pods.
set -eu

uses_cgroup_v2() {
    [ -e /sys/fs/cgroup/cgroup.controllers ]
}

# The controllers of each cgroup v1 hierarchy, and this process's place in it.
v1_hierarchies() {
    sed -n 's/^[1-9][0-9]*:\([^:]*\):/\1 /p' /proc/self/cgroup
}

# Prints the cgroups that will be the node's roots.
node_cgroups() {
    local name=changefeed-node-$$ controllers own mount
    if uses_cgroup_v2; then
        # Ours holds processes, so it could not hand controllers to a child.
        echo "/sys/fs/cgroup/$name"
        return
    fi
    v1_hierarchies | while read -r controllers own; do
        mount=/sys/fs/cgroup/${controllers#name=}
        # A container may see its own cgroup as the root.
        [ -d "$mount$own" ] || own=
        [ ! -d "$mount" ] || echo "$mount$own/$name"
    done
}

# Waits for the end of its input, then for the cgroups to be empty.
remove_cgroups() {
    cat
    for cgroup in "$@"; do
        for _ in $(seq 100); do
            find "$cgroup" -depth -type d -delete || true
            [ -d "$cgroup" ] || break
            sleep 0.1
        done
    done
}

enter_cgroups() {
    local cgroups cgroup
    mapfile -t cgroups < <(node_cgroups)
    # In a session of its own, this outlives whatever kills us.
    exec 9> >(cd / && exec setsid bash "$0" remove_cgroups "${cgroups[@]}" >/dev/null 2>&1)
    for cgroup in "${cgroups[@]}"; do
        mkdir "$cgroup"
        if ! uses_cgroup_v2 && [ -e "$cgroup/cpuset.cpus" ]; then
            cat "$cgroup/../cpuset.cpus" >"$cgroup/cpuset.cpus"
            cat "$cgroup/../cpuset.mems" >"$cgroup/cpuset.mems"
        fi
        echo $$ >"$cgroup/cgroup.procs"
    done
    exec unshare --cgroup bash "$0" enter_other_namespaces "${cgroups[0]}"
}

enter_other_namespaces() {
    if uses_cgroup_v2; then
        # The node's root must be empty to hand out controllers. From inside the process namespace
        # we could not move `unshare` out of it.
        mkdir "$1/daemons"
        echo $$ >"$1/daemons/cgroup.procs"
    fi
    exec unshare --mount --pid --fork --kill-child --mount-proc bash "$0" run_node
}

# Mounts the cgroups again, so that the node's own appear as the roots.
mount_cgroups() {
    local controllers controller options
    if uses_cgroup_v2; then
        umount --recursive /sys/fs/cgroup
        mount -t cgroup2 cgroup2 /sys/fs/cgroup
        sed 's/[^ ]\+/+&/g' /sys/fs/cgroup/cgroup.controllers >/sys/fs/cgroup/cgroup.subtree_control
        return
    fi
    umount --recursive /sys/fs/cgroup
    mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
    v1_hierarchies | while read -r controllers _; do
        options=${controllers/#name=/none,name=}
        controllers=${controllers#name=}
        mkdir "/sys/fs/cgroup/$controllers"
        mount -t cgroup -o "$options" cgroup "/sys/fs/cgroup/$controllers"
        for controller in ${controllers//,/ }; do
            [ -e "/sys/fs/cgroup/$controller" ] || ln -s "$controllers" "/sys/fs/cgroup/$controller"
        done
    done
}

# Kubelet sets these for the whole machine. It is shown files that have its values already.
hide_kernel_settings() {
    local setting path
    for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
        kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
        path=/proc/sys/${setting%=*}
        [ -e "$path" ] || continue
        echo "${setting#*=}" >"/run/${path##*/}"
        mount --bind "/run/${path##*/}" "$path"
    done
}

run_node() {
    [ $$ = 1 ] || { echo "run_node replaces system folders, so it needs its namespaces" >&2; exit 2; }
    mount --make-rshared /
    for folder in /run /var/lib /var/log; do
        mount -t tmpfs -o mode=755 tmpfs "$folder"
    done
    mount_cgroups
    hide_kernel_settings

    containerd --config containerd.toml >containerd.log 2>&1 &
    until [ -S /run/containerd/containerd.sock ]; do
        kill -0 $! || { cat containerd.log; exit 1; }
        sleep 0.1
    done
    kubelet --config kubelet.yaml --kubeconfig "$KUBECONFIG" \
        --hostname-override node --node-ip "$NODE_ADDRESS" &
    wait -n
}

"${@:-enter_cgroups}"
