//! The states and functions that work on Windows, and the arguments that do not.

use crate::runtime::windows::OnWindows;

inventory::submit! {
    OnWindows {
        states: "archive.extracted cmd.* environ.* grains.* handoff.* !handoff.accepted host.* \
            module.* reg.* saltutil.* test.* win_path.* \
            file.* !file.mknod !file.patch \
            pkg.installed pkg.latest pkg.removed pkg.purged \
            service.running service.dead service.enabled service.disabled service.mod_watch",
        functions: "config.* cp.* defaults.* environ.* grains.* hashutil.* hosts.* jinja.* log.* \
            match.* mine.* pillar.* random.* reg.* saltutil.* sdb.* slsutil.* state.* sys.* test.* \
            vault.* win_path.* archive.list \
            cmd.* !cmd.exec_code* !cmd.run_chroot !cmd.shells !cmd.tty \
            file.append file.blockreplace file.check_hash file.comment file.comment_line \
            file.contains file.contains_glob file.contains_regex file.copy file.directory_exists \
            file.file_exists file.get_diff file.get_hash file.get_sum file.is_link file.line \
            file.link file.makedirs file.mkdir file.move file.path_exists_glob file.prepend \
            file.read file.readdir file.readlink file.remove file.rename file.replace file.rmdir \
            file.search file.symlink file.touch file.uncomment file.write \
            network.get_hostname network.ip_addrs network.ip_addrs6 network.ipaddrs \
            network.ipaddrs6 \
            pkg.install pkg.remove pkg.purge pkg.list_pkgs pkg.version pkg.latest_version \
            pkg.available_version pkg.refresh_db \
            service.available service.create service.delete service.disable service.disabled \
            service.enable service.enabled service.get_all service.get_disabled \
            service.get_enabled service.get_running service.missing service.restart \
            service.start service.status service.stop",
        refused: &[
            ("* !test.*", "runas runas_password umask provider win_*"),
            (
                "file.* archive.*",
                "user group owner dir_mode file_mode sym_mode attrs selinux preserve \
                 enforce_ownership_on inherit_user_and_group",
            ),
            ("file.* !file.line", "mode"),
            ("file.directory", "recurse"),
            ("archive.*", "options use_cmd_unzip"),
            ("pkg.remove pkg.removed", "extra_install_flags"),
            ("cmd.*", "user group password root binds encoded_cmd"),
            ("service.*", "sig reload force unmask unmask_runtime timeout"),
            ("pkg.*", "sources hold fromrepo repo skip_verify downloadonly download_only"),
        ],
    }
}

#[cfg(all(test, feature = "controller"))]
mod tests {
    use crate::data::map;
    use crate::runtime::registry::{exec_names, state_names};
    use crate::runtime::windows::{OnWindows, named, permit, permit_arguments};

    #[test]
    fn each_pattern_names_something_that_brine_has() {
        let offer = inventory::iter::<OnWindows>().next().unwrap();
        for (patterns, names) in [
            (offer.states, state_names()),
            (offer.functions, exec_names()),
        ] {
            for pattern in patterns.split_whitespace() {
                let fits =
                    |name: &&str| crate::data::pattern::fnmatch(name, pattern.trim_matches('!'));
                assert!(names.iter().any(fits), "{pattern}");
            }
        }
    }

    #[test]
    fn what_is_not_listed_fails_by_name() {
        assert!(permit("state", "file.managed").is_ok());
        for name in ["user.present", "file.mknod", "file.no_such"] {
            let refusal = permit("state", name).unwrap_err().to_string();
            assert!(refusal.starts_with(&format!("'{name}' is not available on Windows")));
        }
    }

    #[test]
    fn an_argument_is_refused_only_where_it_asks_for_what_cannot_be_done() {
        let is_refused = |function, given| permit_arguments(function, named(&given)).is_err();
        assert!(is_refused("file.managed", map! {"mode" => 0}));
        assert!(is_refused("reg.present", map! {"win_inheritance" => false}));
        assert!(!is_refused("file.managed", map! {"user" => ()}));
        assert!(!is_refused("file.line", map! {"mode" => "insert"}));
    }
}
