import '@fontsource-variable/inter/index.css'
import '@fontsource-variable/jetbrains-mono/index.css'
import './app/tokens.css'
import './app/base.css'
import { createRoot } from 'react-dom/client'
import { App } from './app/App'
import { shieldComposition } from './app/composition'
import { startTranslations } from './app/translations'
import { connect } from './state/connection'

shieldComposition()
await connect()
await startTranslations()

const container = document.getElementById('root')
if (container) createRoot(container).render(<App />)
