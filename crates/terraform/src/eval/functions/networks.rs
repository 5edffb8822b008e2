//! The functions of address ranges, for IPv4 and IPv6.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;

use super::{Arguments, Outcome, not_evaluated};
use crate::eval::term::{EvalError, EvalResult, Term, WRONG_TYPE};

const NO_ROOM: EvalError =
    EvalError("an address range is too small for the requested subnet or host");
/// The engines extend a prefix by no more than this in `cidrsubnets`.
const MAX_NEW_BITS: i64 = 32;

pub(super) fn call(name: &str, arguments: Arguments) -> Outcome {
    let function: fn(Range, Arguments) -> EvalResult = match name {
        "cidrcontains" => contains,
        "cidrhost" => host,
        "cidrnetmask" => netmask,
        "cidrsubnet" => subnet,
        "cidrsubnets" => subnets,
        _ => return Ok(None),
    };
    Ok(Some(match Range::parse(&arguments.text(0)?)? {
        Some(range) => function(range, arguments)?,
        None => not_evaluated(name),
    }))
}

#[derive(Clone, Copy)]
struct Range {
    first: u128,
    /// 32 or 128.
    width: u32,
    length: u32,
}

impl Range {
    /// `None` for the forms that only the engines may accept or read differently, such as leading zeros.
    fn parse(text: &str) -> Result<Option<Self>, EvalError> {
        let (address, length): (&str, &str) = text.split_once('/').ok_or(WRONG_TYPE)?;
        let Ok(address) = address.parse::<IpAddr>() else {
            return if address.contains(['.', ':']) {
                Ok(None)
            } else {
                Err(WRONG_TYPE)
            };
        };
        let network: IpNet = (length.parse().ok())
            .and_then(|length: u8| IpNet::new(address, length).ok())
            .ok_or(WRONG_TYPE)?;
        Ok(Some(Self {
            first: match network.network() {
                IpAddr::V4(address) => address.to_bits().into(),
                // Go writes the addresses that embed one of IPv4 as if they were that.
                IpAddr::V6(address) if address.to_bits() >> 48 == 0 => return Ok(None),
                IpAddr::V6(address) => address.to_bits(),
            },
            width: network.max_prefix_len().into(),
            length: network.prefix_len().into(),
        }))
    }

    /// The offset of its last address from its first.
    fn span(self) -> u128 {
        u128::MAX
            .checked_shr(128 - (self.width - self.length))
            .unwrap_or(0)
    }

    fn last(self) -> u128 {
        self.first | self.span()
    }

    fn longer_by(self, bits: i64) -> Result<Self, EvalError> {
        let length: Option<u32> =
            (u32::try_from(bits).ok()).and_then(|bits| bits.checked_add(self.length));
        Ok(Self {
            length: length
                .filter(|length| *length <= self.width)
                .ok_or(NO_ROOM)?,
            ..self
        })
    }

    fn address(self, bits: u128) -> String {
        match self.width {
            32 => Ipv4Addr::from_bits(bits as u32).to_string(),
            _ => Ipv6Addr::from_bits(bits).to_string(),
        }
    }

    fn to_term(self) -> Term {
        Term::string(format!("{}/{}", self.address(self.first), self.length))
    }
}

fn contains(range: Range, arguments: Arguments) -> EvalResult {
    let written = arguments.text(1)?;
    let inner: Option<Range> = match (written.contains('/'), written.contains(':')) {
        (true, _) => Range::parse(&written)?,
        (false, true) => Range::parse(&format!("{written}/128"))?,
        (false, false) => Range::parse(&format!("{written}/32"))?,
    };
    match inner {
        Some(inner) if inner.width != range.width => Err(WRONG_TYPE),
        Some(inner) => Ok(Term::Bool(
            range.first <= inner.first && inner.last() <= range.last(),
        )),
        None => Ok(not_evaluated("cidrcontains")),
    }
}

fn host(range: Range, arguments: Arguments) -> EvalResult {
    let number: i64 = arguments.integer(1)?;
    let distance: u128 = number.unsigned_abs().into();
    let offset: Option<u128> = if number < 0 {
        range.span().checked_sub(distance - 1)
    } else {
        Some(distance).filter(|distance| *distance <= range.span())
    };
    Ok(Term::string(
        range.address(range.first | offset.ok_or(NO_ROOM)?),
    ))
}

fn netmask(range: Range, _: Arguments) -> EvalResult {
    match range.width {
        32 => Ok(Term::string(range.address(!range.span()))),
        _ => Err(WRONG_TYPE),
    }
}

fn subnet(range: Range, arguments: Arguments) -> EvalResult {
    let (bits, number): (i64, i64) = (arguments.integer(1)?, arguments.integer(2)?);
    let (Ok(number), 0..=62) = (u128::try_from(number), bits) else {
        return Ok(not_evaluated("cidrsubnet"));
    };
    let mut subnet: Range = range.longer_by(bits)?;
    if number >> bits != 0 {
        return Err(NO_ROOM);
    }
    subnet.first |= number
        .checked_shl(subnet.width - subnet.length)
        .unwrap_or(0);
    Ok(subnet.to_term())
}

/// Each subnet starts at the first address after the one before that suits its size.
fn subnets(range: Range, arguments: Arguments) -> EvalResult {
    let mut subnets: Vec<Term> = Vec::new();
    let mut free: Option<u128> = Some(range.first);
    for at in 1..arguments.len() {
        let bits: i64 = arguments.integer(at)?;
        if !(1..=MAX_NEW_BITS).contains(&bits) {
            return Err(NO_ROOM);
        }
        let mut subnet: Range = range.longer_by(bits)?;
        subnet.first = free
            .and_then(|free| free.checked_next_multiple_of(subnet.span() + 1))
            .filter(|first| *first <= range.last())
            .ok_or(NO_ROOM)?;
        free = subnet.last().checked_add(1);
        subnets.push(subnet.to_term());
    }
    Ok(Term::list(subnets))
}
