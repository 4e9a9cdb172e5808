import type { Translated } from '../translated'
import type { imagesEn } from '../en/images'

export const imagesZh: Translated<typeof imagesEn> = {
  images: {
    attach: '添加图片',
    attached: '已添加的图片',
    count_other: '{{count}} 张图片',
    remove: '移除图片',
    dropHere: '松开即可把图片、文件或文件夹添加到消息',
    dropOnTabs: '要把文件夹作为项目打开，请拖到标签栏上。',
    noVision: '此模型无法查看图片，但仍可以把页面与图片做比对。',
  },
}
