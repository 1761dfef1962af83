//! Choosing where models run, and in what precision.

use candle_core::{DType, Device};
use evenkeel_common::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumMessage, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum DeviceChoice {
    Auto,
    Cpu,
    Cuda,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumMessage, strum::VariantArray, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Precision {
    Auto,
    Int8,
    F16,
    Bf16,
    F32,
}

impl Precision {
    pub(super) fn dtype(self) -> DType {
        match self {
            Self::F16 => DType::F16,
            Self::Bf16 => DType::BF16,
            Self::Auto | Self::Int8 | Self::F32 => DType::F32,
        }
    }
}

/// The CPU, or every GPU. Each GPU holds a copy of each model.
#[derive(Clone, Debug)]
pub struct Devices(pub(super) Vec<Device>);

/// With one stream for all threads, so that the loader's uploads come before the worker's reads. `Device::new_cuda`
/// gives each thread a stream of its own, and nothing orders those.
fn open_gpu(number: usize) -> candle_core::Result<Device> {
    let device = Device::new_cuda_with_stream(number)?;
    #[cfg(feature = "cuda")]
    #[allow(unsafe_code)]
    // SAFETY: the events order work between streams, and the device has only one.
    unsafe {
        device.as_cuda_device()?.disable_event_tracking();
    }
    Ok(device)
}

/// Makes a GPU's context this thread's, before tensors are dropped. cudarc frees them in whatever context the thread
/// has, and without one the error would fail the next batch.
pub(super) fn enter(device: &Device) {
    // Waiting is Candle's one call that does only this. A lost device has nothing to free.
    let _ = device.synchronize();
}

impl Devices {
    pub fn cpu() -> Self {
        Self(vec![Device::Cpu])
    }

    pub fn choose(choice: DeviceChoice, precision: Precision) -> Result<Self> {
        let wanted = choice == DeviceChoice::Cuda || choice == DeviceChoice::Auto && precision != Precision::Int8;
        let devices = match wanted.then(|| open_gpu(0)) {
            Some(Ok(first)) => Self([first].into_iter().chain((1..).map_while(|gpu| open_gpu(gpu).ok())).collect()),
            Some(Err(cause)) if choice == DeviceChoice::Cuda => {
                let cause = Error::from(cause);
                return Err(Error::Invalid(match candle_core::utils::cuda_is_available() {
                    true => format!(
                        "--device cuda found no usable GPU ({cause}); check the driver with nvidia-smi, or use --device cpu"
                    ),
                    false => "--device cuda needs a build with `--features cuda`; this one runs on the CPU only".into(),
                }));
            }
            Some(Err(cause)) if candle_core::utils::cuda_is_available() => {
                tracing::warn!("no usable GPU ({}), so models run on the CPU", Error::from(cause));
                Self::cpu()
            }
            _ => Self::cpu(),
        };
        match (devices.is_cpu(), precision) {
            (true, Precision::Bf16) => {
                Err(Error::Invalid("--precision bf16 needs a GPU; on the CPU use auto, int8 or f32".into()))
            }
            (false, Precision::Int8) => {
                Err(Error::Invalid("--precision int8 runs on the CPU only; on a GPU use auto, f16, bf16 or f32".into()))
            }
            _ => Ok(devices),
        }
    }

    /// The error of a GPU that will run nothing more. Any other error is reported once and then forgotten.
    pub fn fault(&self) -> Option<Error> {
        self.0.iter().find_map(|device| device.synchronize().or_else(|_| device.synchronize()).err()).map(Error::from)
    }

    pub fn is_cpu(&self) -> bool {
        self.0[0].is_cpu()
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn name(&self) -> &'static str {
        if self.is_cpu() { "cpu" } else { "cuda" }
    }
}
