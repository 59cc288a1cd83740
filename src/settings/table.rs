//! Every option of a Salt 3008 master or minion, and what brine does with it.

use super::Treatment::{
    self, ForEveryHost, Honoured, Meaningless, Refused, RefusedWhenUsed, Same, Warned,
};

pub struct Row {
    /// Separated by spaces. `NAME=VALUE` gives Salt's default, and with it the type; without one it
    /// is empty.
    pub options: &'static str,
    pub master: Treatment,
    pub minion: Treatment,
}

const MASTERS: Treatment = Meaningless("Only the master's counts.");
const MINIONS: Treatment = Meaningless("Only a minion's counts.");

pub const SECTIONS: &[(&str, &[Row])] = &[
    (
        "Keeping Salt away from things",
        &[
            Row {
                options: "test=False",
                master: ForEveryHost,
                minion: Honoured(
                    "State runs and orchestrations are dry runs, unless the call has `test=False`. \
                     `True` in either place wins.",
                ),
            },
            Row {
                options: "test_foresight=True",
                master: ForEveryHost,
                minion: Honoured(
                    "brine's own. With `False`, a dry run judges each state by the host as it is, \
                     as Salt's does. A [plan](plans.md) always allows for earlier states.",
                ),
            },
            Row {
                options: "failhard=False",
                master: ForEveryHost,
                minion: Honoured(
                    "No state starts after one has failed. In the master config, no further batch \
                     does either.",
                ),
            },
            Row {
                options: "global_state_conditions={}",
                master: ForEveryHost,
                minion: Honoured(
                    "A state runs only on a host that one of its compound expressions picks. Also \
                     read from grains and pillar.",
                ),
            },
            Row {
                options: "cmd_blacklist_glob",
                master: ForEveryHost,
                minion: Honoured(
                    "A matching command line is refused: in `cmd` functions and states, and in \
                     guards. Also read from grains, and by states from pillar.",
                ),
            },
            Row {
                options: "cmd_whitelist_glob",
                master: ForEveryHost,
                minion: Honoured(
                    "A `cmd` function that the command line or an SLS file calls must match. As in \
                     Salt, states need not. Also read from grains.",
                ),
            },
            Row {
                options: "disable_modules",
                master: ForEveryHost,
                minion: Honoured(
                    "The functions of these modules fail, and so do the states that are built on \
                     them.",
                ),
            },
            Row {
                options: "whitelist_modules",
                master: ForEveryHost,
                minion: Honoured(
                    "Only these modules can be called by name. States still do their own work.",
                ),
            },
            Row {
                options: "disable_states whitelist_state_modules",
                master: ForEveryHost,
                minion: Honoured("A state of a module that is disabled, or not listed, fails."),
            },
            Row {
                options: "disabled_requisites",
                master: ForEveryHost,
                minion: Honoured("These requisites are left out, with a warning."),
            },
            Row {
                options: "lock_saltenv=False",
                master: ForEveryHost,
                minion: Honoured(
                    "Every run uses `saltenv`, or else `base`. A call or a state that names \
                     another fails.",
                ),
            },
            Row {
                options: "obfuscate_templates=False",
                master: ForEveryHost,
                minion: Honoured(
                    "The `file` states show no diff. Also read from grains and pillar.",
                ),
            },
            Row {
                options: "renderer_blacklist renderer_whitelist",
                master: ForEveryHost,
                minion: Honoured("A file that needs a forbidden renderer is an error."),
            },
        ],
    ),
    (
        "States",
        &[
            Row {
                options: "saltenv environment",
                master: Honoured(
                    "Counts only with `lock_saltenv`, since salt-ssh does not read it.",
                ),
                minion: Honoured(
                    "The environment of a highstate. As under salt-ssh, a named SLS comes from \
                     `base` unless the call has `saltenv=`.",
                ),
            },
            Row {
                options: "state_top state_top_saltenv top_file_merging_strategy default_top \
                     env_order state_auto_order=True renderer",
                master: Honoured("As in Salt."),
                minion: MASTERS,
            },
            Row {
                options: "state_max_parallel=0",
                master: ForEveryHost,
                minion: Honoured("At most this many `parallel` states run at once; 0 is no limit."),
            },
            Row {
                options: "state_queue=False",
                master: ForEveryHost,
                minion: Honoured("A run waits for another on the same host, as with `queue=True`."),
            },
            Row {
                options: "winrepo_source_dir",
                master: ForEveryHost,
                minion: Honoured(
                    "The `salt://` folder that defines the packages of Windows hosts.",
                ),
            },
            Row {
                options: "backup_mode",
                master: ForEveryHost,
                minion: Honoured(
                    "The `backup` of file states that name none. Also read from grains and pillar.",
                ),
            },
            Row {
                options: "system-environment={}",
                master: ForEveryHost,
                minion: Honoured(
                    "Variables for the package manager, under `modules: pkg: _`. Also read from \
                     pillar.",
                ),
            },
            Row {
                options: "providers={}",
                master: MINIONS,
                minion: Honoured("For `pkg` and `service`. Any other key is refused."),
            },
            Row {
                options: "hosts.file aliases.file iptables.save_filters postgres.timeout \
                 postgres.bins_dir postgres.host postgres.port postgres.user postgres.pass \
                 postgres.maintenance_db mysql.default_file mysql.host mysql.port \
                 mysql.unix_socket mysql.user mysql.pass mysql.db",
                master: MINIONS,
                minion: Honoured("As in Salt. Also read from grains and pillar."),
            },
            Row {
                options: "master_tops master_tops_first",
                master: Honoured(
                    "[Borrowed](python.md#borrowing-from-salt). Without Salt, a highstate fails.",
                ),
                minion: MASTERS,
            },
            Row {
                options: "snapper_states=False",
                master: MINIONS,
                minion: Refused(
                    "No snapshot would be taken. Run `snapper create` from a state with `order: \
                     first`.",
                ),
            },
            Row {
                options: "aptpkg_refresh_db_timeout=30 yum_provider module_executors executor_opts",
                master: MINIONS,
                minion: Refused("brine starts its commands in one way only. Remove the option."),
            },
            Row {
                options: "state_aggregate",
                master: ForEveryHost,
                minion: Honoured(
                    "`True`, or a list with `pkg`, [joins package states](functions.md#joined-package-states). \
                     Also read from grains and pillar. Other states end the same one by one.",
                ),
            },
            Row {
                options: "snapper_states_config",
                master: Meaningless("It serves only `snapper_states`."),
                minion: Same,
            },
            Row {
                options: "systemd.scope",
                master: Meaningless(
                    "It keeps a command alive when the minion service restarts. The thin belongs \
                     to no service.",
                ),
                minion: Same,
            },
            Row {
                options: "hash_type",
                master: Meaningless(
                    "Files are compared by SHA-256, and any algorithm would find the same ones \
                     changed.",
                ),
                minion: Same,
            },
        ],
    ),
    (
        "Templates",
        &[
            Row {
                options: "jinja_env jinja_trim_blocks=False jinja_lstrip_blocks=False",
                master: Honoured("For what the controller renders: SLS, top and pillar files."),
                minion: Honoured(
                    "For the templates that the host renders, such as those of `file.managed`.",
                ),
            },
            Row {
                options: "jinja_sls_env",
                master: Honoured("For SLS and pillar files."),
                minion: Warned(
                    "salt-ssh renders SLS files with the master's. Move it to the master config.",
                ),
            },
            Row {
                options: "allow_undefined=False",
                master: Honoured("For SLS, top and pillar files."),
                minion: Honoured("For those, and for the templates that the host renders."),
            },
            Row {
                options: "template_budget=1",
                master: ForEveryHost,
                minion: Honoured(
                    "brine's own. It multiplies the [work and memory](templates.md#limits) that \
                     one rendering may take.",
                ),
            },
            Row {
                options: "use_yamlloader_old=False",
                master: Refused("brine has the current YAML loader only. Remove the option."),
                minion: Same,
            },
            Row {
                options: "stateconf_end_marker stateconf_goal_state stateconf_start_state \
                 stateconf_state_func pass_dir pass_gnupghome pass_strict_fetch \
                 pass_variable_prefix",
                master: RefusedWhenUsed(
                    "brine lacks their renderers, so a file that needs one is an error.",
                ),
                minion: Same,
            },
        ],
    ),
    (
        "Pillar and grains",
        &[
            Row {
                options: "pillar_roots ext_pillar exclude_ext_pillar ext_pillar_first=False \
                 pillar_includes_override_sls=False decrypt_pillar decrypt_pillar_delimiter \
                 gpg_keydir",
                master: Honoured("See [pillar](pillar.md)."),
                minion: MASTERS,
            },
            Row {
                options: "vault sops_args sops_env sops_timeout",
                master: Honoured("See [Vault, sdb and sops](secret-stores.md)."),
                minion: MASTERS,
            },
            Row {
                options: "pillar={} ssh_merge_pillar=True",
                master: Honoured(
                    "Data under every other source of pillar, unless `ssh_merge_pillar` is off. \
                     The master's replaces a minion's.",
                ),
                minion: Same,
            },
            Row {
                options: "pillarenv",
                master: Honoured("Keeps the pillar to one environment."),
                minion: Warned(
                    "salt-ssh renders pillar with the master's. Set it there, or pass \
                     `pillarenv=`.",
                ),
            },
            Row {
                options: "pillarenv_from_saltenv=False",
                master: Honoured("A call's `saltenv=` also picks the pillar's environment."),
                minion: Same,
            },
            Row {
                options: "pillar_source_merging_strategy pillar_merge_lists=False",
                master: Honoured("How the sources of pillar merge."),
                minion: Honoured("How a call's `pillar=` merges."),
            },
            Row {
                options: "grains",
                master: MINIONS,
                minion: Honoured("Merged over the host's own."),
            },
            Row {
                options: "ssh_grains ssh_minion_opts mine_functions",
                master: Honoured("See [the roster](roster.md)."),
                minion: MASTERS,
            },
            Row {
                options: "pillar_opts=False",
                master: RefusedWhenUsed(
                    "It would send the master's options to every host, so the pillar fails.",
                ),
                minion: MASTERS,
            },
            Row {
                options: "decrypt_pillar_default=gpg",
                master: Refused("brine decrypts with gpg only. Encrypt the values for gpg."),
                minion: MASTERS,
            },
            Row {
                options: "pillar_raise_on_missing=False",
                master: Refused(
                    "`pillar.get` would give an empty text. Write `pillar['key']`, which fails for \
                     a missing key.",
                ),
                minion: Same,
            },
            Row {
                options: "grains_blacklist disable_grains grains_deep_merge=False grain_opts=False \
                 skip_grains=False",
                master: MINIONS,
                minion: Refused(
                    "brine gathers grains in one way only. Override them with `grains` in the \
                     roster.",
                ),
            },
            Row {
                options: "decrypt_pillar_renderers gpg_decrypt_must_succeed",
                master: Meaningless(
                    "gpg is the only cipher, and a value that it cannot decrypt is always an \
                     error.",
                ),
                minion: Same,
            },
            Row {
                options: "pillar_safe_render_error pillar_mask_output",
                master: Meaningless("brine always keeps secrets out of errors and records."),
                minion: Same,
            },
            Row {
                options: "enable_fqdns_grains enable_gpu_grains enable_lspci",
                master: Meaningless(
                    "They save the time that some grains take. brine computes a slow grain only \
                     when it is read.",
                ),
                minion: Same,
            },
            Row {
                options: "on_demand_ext_pillar pass_to_ext_pillars pillar_version \
                     resource_pillar_key",
                master: Meaningless("They govern what a running minion asks of its master."),
                minion: Same,
            },
        ],
    ),
    (
        "Files",
        &[
            Row {
                options: "file_roots fileserver_backend file_ignore_glob file_ignore_regex \
                 extra_filerefs gitfs_remotes gitfs_base gitfs_root gitfs_mountpoint \
                 gitfs_fallback gitfs_privkey gitfs_proxy gitfs_ref_types gitfs_saltenv \
                 gitfs_saltenv_blacklist gitfs_saltenv_whitelist \
                 gitfs_disable_saltenv_mapping=False gitfs_ssl_verify=True",
                master: Honoured(
                    "See [where files come from](templates.md#where-files-come-from).",
                ),
                minion: MASTERS,
            },
            Row {
                options: "git_pillar_base git_pillar_branch git_pillar_env git_pillar_fallback \
                 git_pillar_includes=True git_pillar_privkey git_pillar_proxy \
                 git_pillar_ref_types git_pillar_root git_pillar_ssl_verify=True",
                master: Honoured("As in Salt."),
                minion: MASTERS,
            },
            Row {
                options: "fileserver_followsymlinks=True fileserver_ignoresymlinks=False",
                master: Refused(
                    "brine follows links in `file_roots`. Hide such links with `file_ignore_glob`.",
                ),
                minion: MASTERS,
            },
            Row {
                options: "gitfs_refspecs=['+refs/heads/*:refs/remotes/origin/*','+refs/tags/*:refs/tags/*'] \
                     git_pillar_refspecs=['+refs/heads/*:refs/remotes/origin/*','+refs/tags/*:refs/tags/*']",
                master: Refused("brine fetches branches and tags only. Remove the option."),
                minion: MASTERS,
            },
            Row {
                options: "gitfs_password gitfs_passphrase git_pillar_password git_pillar_passphrase",
                master: RefusedWhenUsed(
                    "Give them to `git` through a credential helper or an agent.",
                ),
                minion: MASTERS,
            },
            Row {
                options: "hgfs_base hgfs_branch_method hgfs_mountpoint hgfs_remotes hgfs_root \
                 hgfs_saltenv_blacklist hgfs_saltenv_whitelist hgfs_update_interval \
                 svnfs_branches svnfs_mountpoint svnfs_remotes svnfs_root \
                 svnfs_saltenv_blacklist svnfs_saltenv_whitelist svnfs_tags svnfs_trunk \
                 svnfs_update_interval minionfs_blacklist minionfs_env minionfs_mountpoint \
                 minionfs_update_interval minionfs_whitelist s3fs_update_interval",
                master: RefusedWhenUsed(
                    "A `fileserver_backend` that names one of these is an error.",
                ),
                minion: MASTERS,
            },
            Row {
                options: "proxy_host ca_bundle ca_bundle_url verify_ssl=True \
                     http_connect_timeout=20.0 http_request_timeout=3600.0 \
                     http_max_body=107374182400",
                master: Honoured(
                    "They govern `http.query` in pillar and orchestrations. A body has at most \
                     32 MiB, and nothing is fetched from `ca_bundle_url`.",
                ),
                minion: Refused(
                    "Downloads use the `https_proxy` of the login's environment, the host's own \
                     certificate authorities and fixed limits. Set those on the host.",
                ),
            },
            Row {
                options: "proxy_port proxy_username proxy_password no_proxy",
                master: Honoured("They serve `proxy_host`."),
                minion: Meaningless("They serve only `proxy_host`."),
            },
            Row {
                options: "use_os_truststore",
                master: Meaningless(
                    "brine always trusts the machine's own certificate authorities.",
                ),
                minion: Same,
            },
            Row {
                options: "gitfs_provider git_pillar_provider gitfs_depth gitfs_global_lock \
                 gitfs_insecure_auth gitfs_pubkey gitfs_update_interval gitfs_user \
                 git_pillar_depth git_pillar_disable_saltenv_mapping git_pillar_global_lock \
                 git_pillar_insecure_auth git_pillar_pubkey git_pillar_update_interval \
                 git_pillar_user git_pillar_verify_config roots_update_interval \
                 fileserver_list_cache_time fileserver_events fileserver_interval \
                 fileserver_update_niceness fileserver_verify_config",
                master: Meaningless(
                    "They tune Salt's Git libraries and its cache of files. brine runs `git`, and \
                     reads every source anew in each job.",
                ),
                minion: Same,
            },
            Row {
                options: "file_buffer_size salt_cp_chunk_size file_client use_master_when_local \
                     local",
                master: Meaningless("Files always come from the controller, over the connection."),
                minion: Same,
            },
        ],
    ),
    (
        "Connections, output and records",
        &[
            Row {
                options: "roster roster_file roster_dir roster_domain roster_defaults nodegroups \
                 ssh_list_nodegroups ssh_config_file ssh_scan_ports ssh_scan_timeout \
                 ssh_update_roster=False ssh_user ssh_port ssh_passwd ssh_priv ssh_priv_passwd \
                 ssh_timeout ssh_sudo=False ssh_sudo_user ssh_identities_only=False \
                 ssh_use_home_key=False ssh_keepalive=True ssh_keepalive_interval \
                 ssh_keepalive_count_max ssh_options ssh_remote_port_forwards \
                 ssh_run_pre_flight=False ssh_transport",
                master: Honoured("See [the roster](roster.md)."),
                minion: MASTERS,
            },
            Row {
                options: "ssh_askpass=False ssh_key_deploy=False ssh_max_procs ssh_persist ssh_wait \
                     ssh_wipe=False rand_thin_dir=False raw_shell=False disable_keepalive=False \
                     ignore_host_keys=False no_host_keys=False known_hosts_file no_parse \
                     delimiter batch batch_wait batch_failhard=False exit_changes=False handoff \
                     handoff_master",
                master: Honoured("See [the command line](command-line.md)."),
                minion: MASTERS,
            },
            Row {
                options: "output output_indent output_file output_file_append=False static=False \
                 verbose=False cli_summary=False color=True no_color=False force_color=False \
                 quiet=False show_secrets=False state_output state_verbose=True state_output_diff=False \
                 state_output_profile=True state_output_pct=False state_output_terse \
                 state_output_exclude log_level log_level_logfile ssh_log_file",
                master: Honoured("See [output](output.md)."),
                minion: MASTERS,
            },
            Row {
                options: "root_dir cachedir pki_dir config_dir conf_file job_cache=True keep_jobs \
                 keep_jobs_seconds",
                master: Honoured(
                    "Where the controller keeps its keys and records, and for how long.",
                ),
                minion: Meaningless("The thin keeps no state of Salt's on the host."),
            },
            Row {
                options: "include",
                master: Honoured(
                    "See [where options come from](command-line.md#where-options-come-from).",
                ),
                minion: Refused(
                    "brine reads no config file on a host. Put those options into `minion_opts`.",
                ),
            },
            Row {
                options: "default_include",
                master: Honoured("As `include`."),
                minion: Meaningless(
                    "It names files in salt-ssh's own folder on the host, which has none.",
                ),
            },
            Row {
                options: "master_job_cache=local_cache",
                master: Honoured(
                    "Another returner than the default is [borrowed](python.md#borrowing-from-salt), \
                     and gets the returns with their secrets masked. brine keeps its own records too.",
                ),
                minion: MASTERS,
            },
            Row {
                options: "range_server roster_order ssh_known_hosts_file",
                master: RefusedWhenUsed("brine lacks the rosters that read them, and `-R`."),
                minion: MASTERS,
            },
            Row {
                options: "timeout gather_job_timeout show_timeout show_jid",
                master: Meaningless(
                    "They concern waiting for minions on the event bus. `ssh_timeout` limits a \
                     connection.",
                ),
                minion: Same,
            },
            Row {
                options: "state_tabular state_compress_ids color_theme nested_indent strip_colors \
                 log_datefmt log_datefmt_logfile log_fmt_console log_fmt_jid log_fmt_logfile \
                 log_fmt_minion_id log_granular_levels log_rotate_backup_count \
                 log_rotate_max_bytes",
                master: Meaningless(
                    "They change only how text is laid out. Every result and message is still \
                     shown.",
                ),
                minion: Same,
            },
        ],
    ),
    (
        "Python",
        &[
            Row {
                options: "module_dirs states_dirs grains_dirs render_dirs utils_dirs",
                master: Honoured("As in Salt: [further folders of Python](python.md)."),
                minion: Refused(
                    "brine loads no Python from a host's own folders. Put it into `_modules`, \
                     `_states` or `_grains` of the tree.",
                ),
            },
            Row {
                options: "extension_modules returner_dirs runner_dirs",
                master: Honoured("As in Salt: [further folders of Python](python.md)."),
                minion: Meaningless("The tree's modules travel with each job."),
            },
            Row {
                options: "borrow_salt",
                master: Honoured(
                    "The [Salt to borrow from](python.md#borrowing-from-salt), or `False`.",
                ),
                minion: MASTERS,
            },
            Row {
                options: "thin_extra_mods thin_exclude_saltexts thin_saltext_allowlist \
                 thin_saltext_blocklist",
                master: Honoured("They choose what is packed with a Salt that a host borrows."),
                minion: MASTERS,
            },
            Row {
                options: "autoload_dynamic_modules clean_dynamic_modules extmod_blacklist \
                 extmod_whitelist",
                master: Meaningless(
                    "They govern `saltutil.sync_*`. As under salt-ssh, the tree's modules travel \
                     with each job instead.",
                ),
                minion: Same,
            },
            Row {
                options: "regen_thin relenv min_extra_mods ssh_ext_alternatives python2_bin \
                 python3_bin",
                master: Meaningless(
                    "They choose the Python that salt-ssh packs or starts, as do `-t`, `--relenv`, \
                     `--min-extra-modules` and `--python*-bin`. The thin is one static program.",
                ),
                minion: Same,
            },
            Row {
                options: "hard_crash",
                master: Meaningless("It shows Python's tracebacks, as does `--hard-crash`."),
                minion: Same,
            },
            Row {
                options: "cython_enable enable_zip_modules optimization_order modules_max_memory \
                 lazy_loader_strict_matching features fips_mode saltpip_allow_find_links \
                 saltpip_disable_pip_version_check saltpip_no_deps saltpip_no_index \
                 saltpip_use_pythonpath outputter_dirs disable_returners",
                master: Meaningless(
                    "They tune Salt's loader, or parts of Salt that no job of brine's loads.",
                ),
                minion: Same,
            },
            Row {
                options: "refresh_cache cache_life cache cache_jobs cache_sreqs pillar_cache \
                 pillar_cache_backend pillar_cache_ttl pillar.cache_driver grains_cache \
                 grains_cache_expiration grains_refresh_every grains_refresh_pre_exec gpg_cache \
                 gpg_cache_backend gpg_cache_ttl memcache_debug memcache_expire_seconds \
                 memcache_full_cleanup memcache_max_items minion_data_cache \
                 minion_data_cache_events preserve_minion_cache con_cache",
                master: Meaningless(
                    "They tune Salt's caches, as does `--refresh`. brine reads grains and pillar \
                     anew in each job.",
                ),
                minion: Same,
            },
        ],
    ),
    (
        "Events",
        &[
            Row {
                options: "reactor reactor_worker_threads=10 reactor_worker_hwm=10000",
                master: Honoured(
                    "Under `--watch`: [the reactor](events.md#reactors), and for each host how \
                     many events it answers at once, and how many may wait.",
                ),
                minion: MASTERS,
            },
            Row {
                options: "schedule",
                master: Honoured("Under `--watch`: [runners to start](events.md#schedules)."),
                minion: Honoured("Under `--watch`: jobs for the host, over those of its pillar."),
            },
            Row {
                options: "beacons",
                master: MINIONS,
                minion: Honoured(
                    "Under `--watch`: [beacons](events.md#beacons), over those of its pillar.",
                ),
            },
            Row {
                options: "state_events=False",
                master: ForEveryHost,
                minion: Honoured("Each state's result goes on the bus."),
            },
            Row {
                options: "max_event_size=1048576 enable_legacy_startup_events=True",
                master: Honoured(
                    "Under `--watch`: the bytes from which an event is trimmed, and whether \
                     `minion_start` is sent too.",
                ),
                minion: MASTERS,
            },
            Row {
                options: "web_port",
                master: Honoured("brine's own: the port of `--web`."),
                minion: MASTERS,
            },
        ],
    ),
    (
        "Salt's daemons",
        &[
            Row {
                options: "winrepo_branch winrepo_cache_expire_max winrepo_cache_expire_min \
                 winrepo_cachefile winrepo_depth winrepo_dir winrepo_dir_ng winrepo_fallback \
                 winrepo_insecure_auth winrepo_installer_cache_expire winrepo_passphrase \
                 winrepo_password winrepo_privkey winrepo_proxy winrepo_pubkey winrepo_refspecs \
                 winrepo_remotes winrepo_remotes_ng winrepo_ssl_verify \
                 winrepo_user",
                master: Meaningless(
                    "brine reads winrepo's definitions anew for each job, and clones none.",
                ),
                minion: Same,
            },
            Row {
                options: "proxy_always_alive proxy_deep_merge_pillar_in_opts proxy_keep_alive \
                 proxy_keep_alive_interval proxy_merge_grains_in_module proxy_merge_pillar_in_opts \
                 proxy_merge_pillar_in_opts_strategy proxy_mines_pillar add_proxymodule_to_opts",
                master: Meaningless("They concern proxy minions."),
                minion: Same,
            },
            Row {
                options: "cluster_auto_replace_voters cluster_demote_cooldown \
                 cluster_encryption_algorithm cluster_id cluster_isolated_filesystem \
                 cluster_key_pass cluster_max_log_size cluster_max_voters cluster_min_voters \
                 cluster_mode cluster_peers cluster_pki_dir cluster_pool_port \
                 cluster_pub_fingerprint cluster_secret cluster_voter_health_check_interval \
                 cluster_voter_timeout syndic_event_forward_timeout syndic_failover \
                 syndic_finger syndic_forward_all_events syndic_jid_forward_cache_hwm \
                 syndic_log_file syndic_master syndic_pidfile syndic_retries syndic_wait \
                 order_masters",
                master: Meaningless("They join masters to each other."),
                minion: Same,
            },
            Row {
                options: "id id_function append_domain append_minionid_config_dirs \
                     minion_id_caching minion_id_lowercase minion_id_remove_domain",
                master: Meaningless("A host's ID is the roster's. `--local` reads `id`."),
                minion: Same,
            },
            Row {
                options: "external_auth eauth_acl_module eauth_tokens eauth_tokens.cache_driver \
                 eauth_tokens.cluster_id token_expire token_expire_user_override \
                 keep_acl_in_token publisher_acl publisher_acl_blacklist client_acl_verify \
                 permissive_acl sudo_acl peer peer_run django_auth_path django_auth_settings \
                 netapi_allow_raw_shell netapi_enable_clients rest_timeout file_recv \
                 file_recv_max_size username password",
                master: Meaningless(
                    "They say who may ask what of a running master. brine acts as whoever runs it, \
                     with their SSH logins.",
                ),
                minion: Same,
            },
            Row {
                options: "reactor_niceness reactor_refresh_interval engines \
                 beacons_before_connect scheduler_before_connect thorium_interval thorium_roots \
                 thorium_top thoriumenv event_match_type event_publisher_niceness event_return \
                 event_return_blacklist event_return_niceness event_return_queue \
                 event_return_queue_max_seconds event_return_whitelist start_event_grains \
                 startup_states sls_list top_file mine_enabled mine_interval mine_return_job \
                 enforce_mine_cache master_stats master_stats_event_iter metrics tracing \
                 queue_dirs sqlite_queue_dir master_roots",
                master: Meaningless(
                    "They concern what Salt's own daemons do unasked. `--watch` has only \
                     [schedules, beacons and reactors](events.md), and names those of these \
                     options that ask for more.",
                ),
                minion: Same,
            },
            Row {
                options: "ext_job_cache return return_retry_timer return_retry_timer_max \
                 return_retry_tries pub_ret runner_returns archive_jobs job_cache_store_endtime \
                 unique_jid minion_jid_queue_hwm",
                master: Meaningless("They concern the returns of jobs that a master publishes."),
                minion: Same,
            },
            Row {
                options: "acceptance_wait_time acceptance_wait_time_max allow_minion_key_revoke \
                 always_verify_signature auth_events auth_events_autosign_grains \
                 auth_events_pend_autosign_grains auth_mode auth_retries auth_safemode \
                 auth_timeout auth_tries auto_accept autosign_file autoreject_file \
                 autosign_timeout disable_aes_with_tls drop_messages_signature_fail \
                 encryption_algorithm key_cache key_logfile key_pass keys.cache_driver keysize \
                 master_finger master_pubkey_signature master_sign_key_name master_sign_pubkey \
                 master_use_pubkey_signature minimum_auth_version minion_sign_messages \
                 open_mode permissive_pki_access ping_on_rotate publish_session \
                 publish_signing_algorithm random_reauth_delay rejected_retry \
                 request_server_aes_session request_server_ttl require_minion_sign_messages \
                 rotate_aes_key sign_pub_messages signing_algorithm signing_key_pass ssl \
                 verify_master_pubkey_sign",
                master: Meaningless(
                    "They concern the keys by which masters and minions know each other. brine's \
                     are SSH's.",
                ),
                minion: Same,
            },
            Row {
                options: "interface ipv6 ipc_mode ipc_write_buffer transport \
                     tcp_authentication_retries tcp_keepalive tcp_keepalive_cnt \
                     tcp_keepalive_idle tcp_keepalive_intvl tcp_master_pub_port \
                     tcp_master_publish_pull tcp_master_pull_port tcp_master_workers \
                     tcp_pub_port tcp_pull_port tcp_reconnect_backoff zmq_backlog zmq_filtering \
                     zmq_monitor pub_hwm pub_server_niceness pub_server_write_queue_size \
                     publish_drain_timeout publish_port publish_timeout ret_port master \
                     master_alive_interval master_failback master_failback_interval master_port \
                     master_shuffle master_tries master_type master_uri_format random_master \
                     recon_default recon_max recon_randomize request_channel_timeout \
                     request_channel_tries resolve_dns_fallback retry_dns retry_dns_count \
                     source_address source_interface_name source_publish_port source_ret_port \
                     sock_dir sock_pool_size serial discovery dummy_pub ping_interval \
                     max_minions detect_remote_minions remote_minions_port enable_ssh_minions",
                master: Meaningless(
                    "They concern the network between masters and minions, which brine does not \
                     use.",
                ),
                minion: Same,
            },
            Row {
                options: "bootstrap_delay cmd_safe log_file loop_interval maintenance_interval \
                 maintenance_niceness master_async_mworker master_mworker_max_inflight \
                 max_open_files minion_restart_command multifunc_ordered multiprocessing \
                 mworker_niceness mworker_queue_niceness pidfile process_count_max \
                 random_startup_delay req_server_niceness restart_on_error search sudo_user \
                 update_restart_services update_url user verify_env worker_pools \
                 worker_pools_enabled worker_threads",
                master: Meaningless("They concern the processes of Salt's daemons."),
                minion: Same,
            },
        ],
    ),
];
