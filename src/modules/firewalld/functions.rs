//! The functions of `firewalld`.

use crate::runtime::prelude::*;

arguments! {
    pub struct InZone {
        /// The zone; by default the default one.
        zone: Option<String>,
        /// The permanent configuration rather than the running one.
        permanent: bool = true,
    }
    pub struct Service {
        /// The service.
        service: String,
        place: InZone,
    }
    pub struct Port {
        /// The zone.
        zone: String,
        /// The port, such as `22/tcp`.
        port: String,
        /// The permanent configuration rather than the running one.
        permanent: bool = true,
    }
}

exec! {
    /// The zones.
    #[positions(0, "permanent")]
    "firewalld.get_zones" strict => get_zones(InZone),
    /// The default zone.
    "firewalld.default_zone" strict => default_zone(NoArguments),
    /// Make the permanent configuration the running one.
    "firewalld.reload_rules" strict => reload_rules(NoArguments),
    /// The services that a zone allows.
    "firewalld.list_services" strict => list_services(InZone),
    /// Allow a service.
    "firewalld.add_service" strict => add_service(Service),
    /// Stop allowing a service.
    "firewalld.remove_service" strict => remove_service(Service),
    /// The ports that a zone opens.
    "firewalld.list_ports" strict => list_ports(InZone),
    /// Open a port.
    "firewalld.add_port" strict => add_port(Port),
    /// Close a port.
    "firewalld.remove_port" strict => remove_port(Port),
}

pub fn firewall_cmd(zone: Option<&str>, permanent: bool) -> Command {
    Command::new("firewall-cmd")
        .args(zone.map(|zone| format!("--zone={zone}")))
        .arg_if(permanent, "--permanent")
}

pub fn listed(
    host: &Host,
    zone: Option<&str>,
    permanent: bool,
    option: &str,
) -> Result<Vec<String>> {
    let said = host.ask(firewall_cmd(zone, permanent).arg(option).only_reads())?;
    let gaps: &[char] = if option == "--list-rich-rules" {
        &['\n']
    } else {
        &['\n', ' ']
    };
    Ok(said
        .split(gaps)
        .filter(|item| !item.is_empty())
        .map(String::from)
        .collect())
}

fn get_zones(place: InZone, host: &Host) -> Result<Vec<String>> {
    listed(host, None, place.permanent, "--get-zones")
}

fn default_zone(_: NoArguments, host: &Host) -> Result<String> {
    host.ask(
        firewall_cmd(None, false)
            .arg("--get-default-zone")
            .only_reads(),
    )
}

fn reload_rules(_: NoArguments, live: &Live) -> Result<String> {
    live.must(firewall_cmd(None, false).arg("--reload"))
}

fn list_services(InZone { zone, permanent }: InZone, host: &Host) -> Result<Vec<String>> {
    listed(host, zone.as_deref(), permanent, "--list-services")
}

fn add_service(Service { service, place }: Service, live: &Live) -> Result<String> {
    live.must(
        firewall_cmd(place.zone.as_deref(), place.permanent)
            .arg(format!("--add-service={service}")),
    )
}

fn remove_service(Service { service, place }: Service, live: &Live) -> Result<String> {
    live.must(
        firewall_cmd(place.zone.as_deref(), place.permanent)
            .arg(format!("--remove-service={service}")),
    )
}

fn list_ports(InZone { zone, permanent }: InZone, host: &Host) -> Result<Vec<String>> {
    listed(host, zone.as_deref(), permanent, "--list-ports")
}

fn add_port(
    Port {
        zone,
        port,
        permanent,
    }: Port,
    live: &Live,
) -> Result<String> {
    live.must(firewall_cmd(Some(&zone), permanent).arg(format!("--add-port={port}")))
}

fn remove_port(
    Port {
        zone,
        port,
        permanent,
    }: Port,
    live: &Live,
) -> Result<String> {
    live.must(firewall_cmd(Some(&zone), permanent).arg(format!("--remove-port={port}")))
}
